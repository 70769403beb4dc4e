string name     # a microphone or camera of barn.yaml
bool working    # usable data came from it just now
string problem  # why not, in words
string model    # the model that last analysed it
