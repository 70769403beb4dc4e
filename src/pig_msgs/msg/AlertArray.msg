std_msgs/Header header  # when the list last changed
Alert[] alerts          # all open alerts, worst first
bool simulated          # the input is simulated or replayed
