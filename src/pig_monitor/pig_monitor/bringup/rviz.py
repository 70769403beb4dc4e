"""Opening rviz2 on a barn."""

import shutil

from pig_core.errors import InputError
from pig_core.ros import topics
from pig_monitor.bringup.paths import rviz_layout
from pig_monitor.bringup.plan import Plan


def rviz_command(plan: Plan) -> list[str]:
    """The command for rviz2 with the barn's layout, showing the first camera."""
    if not shutil.which("rviz2"):
        raise InputError("rviz2 is not installed; it comes with ROS's package `rviz2`")
    shown = topics.image_annotated(next(iter(plan.barn.cameras), "camera"))
    remap = ["--ros-args", "-r", f"{topics.image_annotated('camera')}:={shown}"]
    return ["rviz2", "-d", str(rviz_layout()), *plan.ros_args, *remap]
