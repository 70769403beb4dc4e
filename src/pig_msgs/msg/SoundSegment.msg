# One sound that the detector found, not yet named.

std_msgs/Header header  # when the sound began; frame_id is the microphone
float32 duration_s      # of the sound itself
uint32 sample_rate      # of samples, in Hz
float32[] samples       # mono, from -1 to 1, with up to 0.1 s of context on each side
bool simulated          # the input is simulated or replayed
