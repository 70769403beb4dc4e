"""A camera that finds far fewer pigs than the pen holds."""

from collections.abc import Iterator

from pig_core.constants import AlertKind
from pig_monitor.alerts.rules.minute_rule import MinuteRule
from pig_monitor.alerts.verdicts import CannotTell, Fine, Verdict, Wrong
from pig_monitor.clock import MINUTE, spoken_span
from pig_monitor.store.minute_tables import HEAP_SHARE, PEN, POOR_VIEW_SHARE
from pig_monitor.store.rows import Cause

_MINUTES = 5
_OUT_FOR_S = 60 * MINUTE  # pigs that were driven out to be weighed
_GOOD_AGAIN_SHARE = POOR_VIEW_SHARE + 0.1  # so that it does not flicker


class ViewRule(MinuteRule):
    """Judges each pen's last five whole minutes, against its head count or else its usual count."""

    def _verdicts_until(self, end: int) -> Iterator[Verdict]:
        context = self._context
        for name, pen in context.barn.pens.items():
            room = context.barn.room_of(name)
            if pen.camera and not context.facts.is_empty(room, name):
                yield self._verdict(Cause(AlertKind.POOR_VIEW, room, name, pen.camera), end)

    def _verdict(self, cause: Cause, end: int) -> Verdict:
        context, start = self._context, end - _MINUTES * MINUTE
        head_count = context.facts.head_counts[cause.pen]
        expected = head_count or context.usual.get(cause.pen, 0)
        seen = context.store.recent.total(PEN, cause.pen, start, end, measures=("pigs", "heaped"))
        if not expected or seen is None or seen.minutes < _MINUTES:
            why = context.problem_of(cause.sensor) or "the last five minutes have too little data"
            return CannotTell(cause, why)
        pigs, span = seen.value("pigs") or 0, spoken_span(start, end, context.barn.zone)
        against = f"its head count is {head_count}" if head_count else f"{expected:.0f} is usual"
        camera, pen = map(context.barn.name_of, (cause.sensor, cause.pen))
        found = f"{camera} found {pigs:.1f} pigs in {pen} {span}, where {against}."
        if pigs >= expected * (_GOOD_AGAIN_SHARE if context.alerts.get(cause) else POOR_VIEW_SHARE):
            return Fine(cause, found)
        if (seen.value("heaped") or 0) >= HEAP_SHARE:  # that is for `huddling` to tell
            return CannotTell(cause, "the pigs lie in a heap, which hides some of them")
        if people := context.disturbance_of(cause.pen, within_s=_OUT_FOR_S):
            return CannotTell(cause, people)
        advice = "" if head_count else " If pigs have left, say that this is normal now."
        return Wrong(cause, f"{found} The view is poor, or the pigs lie in a heap.{advice}")
