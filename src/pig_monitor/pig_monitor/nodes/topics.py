"""Where the aggregator's own topics and its `visited` service are."""

from pig_core.config import Barn

PUBLIC, INSIDE = "barn", "barn/inside"


def aggregator_prefix(barn: Barn) -> str:
    """With `network: robots` the gateway takes the public names, so that nothing comes twice."""
    return INSIDE if barn.network == "robots" else PUBLIC
