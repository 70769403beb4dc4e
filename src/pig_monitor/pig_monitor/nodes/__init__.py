"""ROS nodes. They convert and forward; the logic lives beside this folder."""
