"""Learning what is usual for one measure of one place, and noticing when it deviates."""

import math
from collections import deque
from collections.abc import Iterable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from pig_monitor.alerts.baseline import Baseline, Hour, ShareBaseline, learn, learn_shares
from pig_monitor.alerts.cusum import Cusum
from pig_monitor.clock import DAY, HOUR

MEMORY_S = 42 * DAY
_LEARNING_S, _RELEARNING_S = 7 * DAY, 3 * DAY
_LAG_S = 7 * DAY  # the last week is left out, or an outbreak that builds slowly would be learnt
_BASELINE_HOURS = 21 * 24
_LEAST_LEARNT_HOURS = 12
LEAST_EXPOSURE = 1 / 60
_OVER_LIMIT_HOURS, _UNDER_LIMIT_HOURS, _UNDER_LIMIT_SHARE = 3, 12, 0.6
_RECOVERY_HOURS = 10
# Pens are also judged by whole days: at night and between meals, a sick one looks healthy.
_DAY_HOURS = 24
_NEAR_USUAL = 0.25  # as a power of the rule's ratio: 1.32 times the usual, for a ratio of 3
_PRIOR_LIMIT = 2.5  # times the old usual, which is more than a new model or batch explains
# A count's baseline stays under so many times its first level, taken to be at least the second.
_MOST_CREEP, _LEAST_FIRST_LEVEL = 1.5, 20
_RESCALING_HOURS = 24  # a whole day, so that the daily rhythm cancels


class Deviation(NamedTuple):
    """An alert's state, as of the latest hour that was judged."""

    since: int
    rate: float  # in that hour; NaN if there is none yet
    usual: float  # for that hour of the day; the limit, if `over_limit`
    over_limit: bool
    hour: int
    excess: float  # rate over usual, in the last day of the deviation
    recent_rate: float  # the lowest of the last three hours, so that one wild hour is not severe
    rescalings: Sequence[Sequence[float]] = ()  # each one's hour and factor
    began_at_switch: bool = False  # of model or sensor, which may be all that has changed

    @property
    def factor(self) -> float:
        return math.prod(factor for _, factor in self.rescalings)


class Support(NamedTuple):
    """What the rest of the barn says of an hour."""

    allowance: float = 1  # times the usual, where all pens have moved alike
    weight: float = 1  # of the evidence, where another sign bears it out


NO_SUPPORT = Support()


class Checkpoint(NamedTuple):
    """All that a tracker needs to go on judging a deviation, with no history."""

    deviation: Deviation
    recovered: bool
    evidence: float
    rates: list[float]  # the baseline's; empty while there is none
    burstiness: float
    first_level: float | None = None


class BaselineTracker:
    """Feed it the hours in order; `deviation` then tells whether an alert is due.

    While there is a deviation the baseline is frozen, so sick never becomes usual. A deviation
    ends only by a measured recovery, `accept`, `dismiss` or `relearn`.
    """

    def __init__(
        self, ratio: float, least_rate: float, threshold: float, of_shares: bool = False
    ) -> None:
        self._kind = ShareBaseline if of_shares else Baseline
        self._fit = partial(learn_shares, for_a_rise=ratio > 1) if of_shares else learn
        self._of_shares, self._counts_a_rise = of_shares, ratio > 1 and not of_shares
        self._recovery_hours = _DAY_HOURS if of_shares else _RECOVERY_HOURS
        self._ratio, self._pace = ratio, 1.0
        self._cusum, self._least_rate = Cusum(ratio, threshold), least_rate
        self.baseline: Baseline | None = None
        self._prior: Baseline | None = None
        self.recovery: Deviation | None = None  # the last deviation, as of the hour that ended it
        self.judged_until = -math.inf
        self.relearn()

    @property
    def is_learning(self) -> bool:
        return self.baseline is None

    @property
    def is_rescaling(self) -> bool:
        return self._rescaling is not None

    @property
    def may_have_recovered(self) -> bool:
        """The count is near the usual on one side of a change of scale, but not on the other.

        The pigs may have got better, or worse, just at the switch and so have spoilt its factor.
        """
        if self.deviation is None or not self.deviation.rescalings:
            return False
        excess = self.deviation.excess
        return self._progress(excess * self.deviation.factor) <= _NEAR_USUAL or (
            self._progress(excess) <= _NEAR_USUAL and self._deviates_unscaled(excess)
        )

    def baseline_at(self, time: int) -> Baseline | None:
        """Just after that hour was given. A restored baseline is on the scale of its last hour."""
        deviation = self.deviation or self.recovery
        later = [
            factor for hour, factor in (deviation.rescalings if deviation else ()) if hour > time
        ]
        return self.baseline.scaled(1 / math.prod(later)) if self.baseline else None

    def relearn(self, only_pigs_changed: bool = False) -> None:
        """Start again, with the old baseline as a prior."""
        self._prior, self.baseline = self.baseline or self._prior, None
        self._only_pigs_changed, self._scale_changed = only_pigs_changed, False
        self.first_level: float | None = None  # the mean of the first baseline from now on
        self._learns_until: float = math.inf
        self._learnt_at: float = -math.inf
        self._healthy: deque[Hour] = deque(maxlen=MEMORY_S // HOUR)
        self._last_day: deque[tuple[float, float]] = deque(maxlen=_DAY_HOURS)  # count and mean
        self.dismiss()

    def dismiss(self) -> None:
        """Drop the deviation and its hours, and keep the baseline."""
        self._suspect: deque[Hour] = deque(maxlen=MEMORY_S // HOUR)  # since the evidence left zero
        self._rescaling: list[Hour] | None = None
        self._cusum.evidence = 0.0
        self._relearns_when_clear = False
        self.deviation: Deviation | None = None

    def accept(self) -> None:
        """A person has said that the deviation is normal: its hours become the baseline."""
        if self.deviation is None:
            return
        hours = (self._rescaling or list(self._suspect))[-_BASELINE_HOURS:]
        if self.baseline:
            self.baseline = self.baseline.scaled(self.deviation.excess)
        self.relearn()
        if hours:
            self._healthy.extend(hours)
            self.baseline = self._fit(hours, self._prior)
            self._learns_until = hours[-1].start + _RELEARNING_S

    def change_scale(self) -> None:
        """Another model or sensor counts from now on, and may count more or less.

        A deviation is taken to go on unchanged across the switch. The next day then gives the
        factor between the two scales, and the usual rate is multiplied by it.
        """
        if self.deviation:
            self._rescaling = []
        elif self._cusum.evidence >= self._cusum.threshold / 3:
            self._relearns_when_clear = True  # an outbreak may have begun, which must not be learnt
        else:
            self._relearn_scale()

    def _relearn_scale(self) -> None:
        knows_these_pigs = self.baseline is not None or self._scale_changed
        self.relearn()
        self._scale_changed = knows_these_pigs

    def assume_deviation(self, since: int, limit: float | None) -> None:
        """An alert is open that the stored hours do not explain; only a recovery may close it."""
        if self.baseline or limit:
            over_limit = self.baseline is None
            self.deviation = Deviation(since, math.nan, limit or 0, over_limit, since, 1.0, 0.0)
            self._cusum.evidence = self._cusum.threshold

    def checkpoint(self) -> Checkpoint | None:
        if (deviation := self.deviation or self.recovery) is None:
            return None
        baseline = self.baseline
        rates, burstiness = (baseline.rates.tolist(), baseline.burstiness) if baseline else ([], 0)
        state = (deviation, self.deviation is None, self._cusum.evidence)
        return Checkpoint(*state, rates, burstiness, self.first_level)

    def restore(self, checkpoint: Checkpoint, same_scale: bool) -> None:
        """Call at the deviation's first hour. Give its hours to `skip`, and later ones to `add`."""
        if not same_scale:
            self._healthy.clear()
        self.first_level = checkpoint.first_level
        self._last_day.clear()
        self.dismiss()
        if checkpoint.rates:
            self.baseline = self._kind(np.array(checkpoint.rates), checkpoint.burstiness)
            self._learnt_at = checkpoint.deviation.hour
            self._learns_until = min(self._learns_until, checkpoint.deviation.since)
            if len(self._healthy) < _BASELINE_HOURS / 3:
                self._prior = self.baseline
        else:
            self.baseline = None
        if checkpoint.recovered:
            self.recovery = checkpoint.deviation
        else:
            self.deviation, self._cusum.evidence = checkpoint.deviation, checkpoint.evidence
        self.judged_until = checkpoint.deviation.hour + HOUR

    def skip(self, hour: Hour) -> None:
        if self.deviation and hour.exposure >= LEAST_EXPOSURE:
            self._suspect.append(hour)

    def add(self, hour: Hour, limit: float | None = None, support: Support = NO_SUPPORT) -> None:
        """`limit` is the rate that counts as too high while there is no baseline."""
        if hour.exposure < LEAST_EXPOSURE or self._is_too_quiet(hour):
            return
        hour = hour._replace(exposure=min(hour.exposure, 1))
        gap_s = hour.start - self.judged_until
        if not self.deviation and MEMORY_S - _LEARNING_S < gap_s < math.inf:
            self.relearn()  # after five weeks with no data, the old baseline is only a prior
        self.judged_until = hour.start + HOUR
        if self._learns_until == math.inf:
            self._learns_until = hour.start + (_RELEARNING_S if self._prior else _LEARNING_S)
        if self._rescaling is not None:
            self._rescale(hour, self._rescaling)
        elif self.baseline:
            self._judge_by_baseline(hour, self.baseline, support)
        else:
            self._judge_by_limit(hour, limit)
            if self._scale_changed and self._counts_a_rise and self._prior and not self.deviation:
                self._judge_by_prior(hour, self._prior)
        if self.judged_until >= max(self._learns_until, self._learnt_at + DAY):
            self._learn(hour.start + HOUR)

    def _is_too_quiet(self, hour: Hour) -> bool:
        """In a rise, an hour with next to nothing is likelier a deaf sensor than a recovery."""
        usual = self.deviation.usual * hour.exposure if self.deviation and self._ratio > 1 else 0
        return usual >= 2 and hour.count <= usual / 50 and self._rescaling is None

    def _progress(self, excess: float) -> float:
        """How far a rate has gone from the usual (0) towards the rule's ratio (1)."""
        return math.log(excess) / math.log(self._ratio)

    def _learn(self, now: int) -> None:
        if self.deviation:
            if self.baseline is None and self._only_pigs_changed and self._prior:
                # The batch arrived sick, so the one before is the better guide to health.
                self._healthy.clear()
                self.baseline, self._cusum.evidence = self._prior, self._cusum.threshold
            return
        settled = max(self._learns_until, now - _LAG_S)
        hours = [hour for hour in self._healthy if hour.start < settled][-_BASELINE_HOURS:]
        if self.baseline is None and len(hours) >= 48 and self._began_while_learning(hours):
            hours = hours[:24]
            self._healthy = deque(hours, self._healthy.maxlen)
        if sum(hour.exposure for hour in hours) >= _LEAST_LEARNT_HOURS:
            self.baseline, self._learnt_at = self._capped(self._fit(hours, self._prior)), now
            self._pace = self.baseline.pace({hour.of_day for hour in hours})
        elif self.baseline is None:
            self._learns_until = now + DAY

    def _capped(self, baseline: Baseline) -> Baseline:
        """Or a rise that takes months would be learnt, a week at a time."""
        if not self._counts_a_rise:
            return baseline
        level = float(baseline.rates.mean())
        self.first_level = self.first_level or level
        most = _MOST_CREEP * max(self.first_level, _LEAST_FIRST_LEVEL)
        return baseline.scaled(min(1, most / level))

    def _began_while_learning(self, hours: list[Hour]) -> bool:
        """Whether the last day deviates from the first, in the hours of the day that both have."""
        days = [{hour.of_day: hour for hour in day} for day in (hours[:24], hours[-24:])]
        if not (common := days[0].keys() & days[1].keys()):
            return False
        first, last = (_mean_rate([day[at] for at in common]) + self._least_rate for day in days)
        return self._progress(last / first) > 2 / 3

    def _judge_by_baseline(self, hour: Hour, baseline: Baseline, support: Support) -> None:
        usual = float(baseline.rates[hour.of_day])
        mean = max(usual, self._least_rate) * hour.exposure
        if self.deviation is None:  # a recovery is judged by the place's own figures alone
            mean *= support.allowance
        self._cusum.add(hour.count, mean, baseline.size(mean), self._pace * support.weight)
        self._suspect.append(hour)
        if self._of_shares and self.deviation is None:
            self._judge_last_day(hour.count, mean)
        if self.deviation or self._cusum.evidence >= self._cusum.threshold:
            self._last_day.clear()
            self._deviate(hour, usual)
        if self._cusum.evidence:
            return
        if self.deviation is None and self._relearns_when_clear:
            self._relearn_scale()
        elif self.deviation is None:
            self._end_suspicion(self._suspect)
        elif self._is_near_usual(list(self._suspect)[-self._recovery_hours :]):
            self._end_suspicion([hour])  # the hours of an alert never join the baseline

    def _judge_last_day(self, count: float, mean: float) -> None:
        """A day's total at the rule's ratio is evidence enough, as when two meals are skipped."""
        self._last_day.append((count, mean))
        counts, means = zip(*self._last_day, strict=True)
        if len(counts) == _DAY_HOURS and self._progress((sum(counts) + 1) / (sum(means) + 1)) >= 1:
            self._cusum.evidence = max(self._cusum.evidence, self._cusum.threshold)

    def _is_near_usual(self, hours: list[Hour]) -> bool:
        excess = self._excess(hours, 0)
        return self._progress(excess) <= _NEAR_USUAL and not self._deviates_unscaled(excess)

    def _deviates_unscaled(self, excess: float) -> bool:
        """Whether that would open an alert, had the usual not been rescaled."""
        deviation = self.deviation
        if deviation is None or not deviation.rescalings:
            return False
        return self._progress(excess * deviation.factor) >= (0 if deviation.over_limit else 1)

    def _judge_by_prior(self, hour: Hour, prior: Baseline) -> None:
        """A new model that counts far more cannot be told from an outbreak, so a person decides."""
        latest = list(self._healthy)[-_DAY_HOURS:]
        usual = sum(max(prior.rates[h.of_day], self._least_rate) * h.exposure for h in latest)
        is_enough = sum(one.exposure for one in latest) >= _LEAST_LEARNT_HOURS
        if is_enough and sum(one.count for one in latest) > _PRIOR_LIMIT * usual:
            self._healthy.clear()
            self._suspect.extend(latest)
            self.baseline, self._cusum.evidence = prior, self._cusum.threshold
            self._deviate(hour, float(prior.rates[hour.of_day]), began_at_switch=True)

    def _judge_by_limit(self, hour: Hour, limit: float | None) -> None:
        if self.deviation is None:
            self._healthy.append(hour)
            latest = list(self._healthy)[-_OVER_LIMIT_HOURS:]
            if limit and self._prior:
                limit = max(limit, _PRIOR_LIMIT * float(self._prior.rates.mean()))
            # With less than three hours listened, the count must still reach 1.5 hours' limit.
            if limit and _mean_rate(latest) > limit and sum(h.count for h in latest) > 1.5 * limit:
                self._suspect.extend(reversed([self._healthy.pop() for _ in latest]))
                self._deviate(hour, limit)
            return
        limit = self.deviation.usual  # as it was when the alert opened, or as rescaled since
        self._suspect.append(hour)
        self._deviate(hour, limit)
        latest = list(self._suspect)[-_UNDER_LIMIT_HOURS:]
        share = _mean_rate(latest) / limit
        is_under = share <= _UNDER_LIMIT_SHARE and not (share and self._deviates_unscaled(share))
        if len(latest) == _UNDER_LIMIT_HOURS and is_under:
            # What is over within a day was a daily peak, which the baseline must learn.
            was_a_peak = hour.start - self.deviation.since < DAY
            self._end_suspicion(self._suspect if was_a_peak else latest[_UNDER_LIMIT_HOURS // 2 :])
            self._learns_until = max(self._learns_until, hour.start + _RELEARNING_S)

    def _deviate(self, hour: Hour, usual: float, began_at_switch: bool = False) -> None:
        before = self.deviation
        since = before.since if before else self._suspect[0].start
        past = (before.rescalings, before.began_at_switch) if before else ((), began_at_switch)
        latest = list(self._suspect)[-_RESCALING_HOURS:]
        excess, recent = self._excess(latest, usual), min(one.rate for one in latest[-3:])
        self.deviation = Deviation(
            since, hour.rate, usual, self.baseline is None, hour.start, excess, recent, *past
        )

    def _excess(self, hours: list[Hour], limit: float) -> float:
        rates = self.baseline.rates if self.baseline else np.full(24, limit)
        expected = sum(float(rates[hour.of_day]) * hour.exposure for hour in hours)
        return (sum(hour.count for hour in hours) + 1) / (expected + 1)

    def _rescale(self, hour: Hour, hours: list[Hour]) -> None:
        assert self.deviation is not None
        hours.append(hour)
        if sum(one.exposure for one in hours) < _RESCALING_HOURS - 0.5:
            return
        usual = self.deviation.usual
        factor = self._excess(hours, usual) / self.deviation.excess
        self.deviation = self.deviation._replace(
            rescalings=[*self.deviation.rescalings, (hour.start, factor)]
        )
        self._healthy.clear()  # they are on the old scale
        self._suspect.clear()
        self._suspect.extend(hours)
        self._rescaling, self._only_pigs_changed, self._prior = None, False, None
        self.first_level = self.first_level and self.first_level * factor
        if self.baseline:
            self.baseline = self._prior = self.baseline.scaled(factor)
        self._deviate(
            hour, float(self.baseline.rates[hour.of_day]) if self.baseline else usual * factor
        )

    def _end_suspicion(self, healthy: Iterable[Hour]) -> None:
        self._healthy.extend(healthy)
        self.recovery = self.deviation or self.recovery
        self.dismiss()


def _mean_rate(hours: list[Hour]) -> float:
    return sum(hour.count for hour in hours) / sum(hour.exposure for hour in hours)
