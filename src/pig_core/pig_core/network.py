"""Who can see the ROS traffic. barn.yaml decides, whatever the shell's ROS variables say."""

import os
from pathlib import Path

_PROFILES = Path(__file__).parent / "dds"
# Each of these can send traffic elsewhere, or replace the profile.
_OVERRULED = (
    "ROS_STATIC_PEERS",
    "ROS_DISCOVERY_SERVER",
    "ROS_SUPER_CLIENT",
    "ROS_LOCALHOST_ONLY",
    "FASTDDS_BUILTIN_TRANSPORTS",
    "FASTDDS_ENVIRONMENT_FILE",
    "RMW_FASTRTPS_USE_QOS_FROM_XML",
)


def ros_environment(open_to_lan: bool) -> dict[str, str]:
    profile = str(_PROFILES / ("open.xml" if open_to_lan else "loopback.xml"))
    return {
        "RMW_IMPLEMENTATION": "rmw_fastrtps_cpp",
        "FASTRTPS_DEFAULT_PROFILES_FILE": profile,
        "FASTDDS_DEFAULT_PROFILES_FILE": profile,
        "SKIP_DEFAULT_XML_FILE": "1",
        # Any other range makes rmw add transports of its own, which listen on every interface.
        "ROS_AUTOMATIC_DISCOVERY_RANGE": "SYSTEM_DEFAULT",
    }


def use_network(open_to_lan: bool) -> None:
    """Call before this process's first ROS node: Fast DDS reads its profile only once."""
    for name in _OVERRULED:
        os.environ.pop(name, None)
    os.environ.update(ros_environment(open_to_lan))
