"""The daemon's condition, for Prometheus."""

from collections.abc import Iterator
from typing import get_args

import numpy as np
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric, SummaryMetricFamily
from prometheus_client.registry import Collector

from streamclust.agent.agent import Agent
from streamclust.agent.counters import Timing
from streamclust.dashboard.board import Board
from streamclust.stream.events import LabelStatus

_QUANTILES = (0.5, 0.9, 0.99)


class Metrics(Collector):
    """Collect on the event loop."""

    def __init__(self, agent: Agent, board: Board) -> None:
        self._agent, self._board = agent, board

    def collect(self) -> Iterator[Metric]:
        counters = self._agent.counters
        segments = CounterMetricFamily("streamclust_segments", "Segments answered.", labels=["status"])
        for status in get_args(LabelStatus):
            segments.add_metric([status], counters.segments[status])
        yield segments
        yield CounterMetricFamily("streamclust_dropped", "QoS 0 messages lost.", counters.dropped)
        yield GaugeMetricFamily(
            "streamclust_unremoved_files", "Recordings of forgotten voices.", counters.unremoved
        )
        yield GaugeMetricFamily("streamclust_queue_depth", "Messages that wait.", self._agent.waiting)
        yield GaugeMetricFamily(
            "streamclust_broker_connected", "1 once subscribed.", bool(counters.connected)
        )
        yield CounterMetricFamily("streamclust_refused_uploads", "Calls not taken.", counters.refused_uploads)
        yield GaugeMetricFamily("streamclust_problems", "As /healthz lists them.", len(counters.problems()))
        losses = CounterMetricFamily(
            "streamclust_losses", "Times that messages may have been lost.", labels=["kind"]
        )
        for kind, count in counters.losses.items():
            losses.add_metric([kind], count)
        risks = GaugeMetricFamily("streamclust_risks", "1 for each way to lose messages.", labels=["kind"])
        for kind in counters.risks:
            risks.add_metric([kind], 1)
        yield from (losses, risks)
        yield _summary("streamclust_label_latency_seconds", "From receipt to commit.", counters.latency)
        yield _summary("streamclust_reclustering_seconds", "Time to cluster a window.", counters.reclustering)
        yield from self._of_streams()

    def _of_streams(self) -> list[GaugeMetricFamily]:
        gauges = [
            GaugeMetricFamily(f"streamclust_{name}", meaning, labels=["stream"])
            for name, meaning in (
                ("estimated_k", "Of the latest clustering."),
                ("estimated_k_low", "A value that true K very likely reaches."),
                ("usable", "1 if the latest clustering is usable."),
                ("speakers", "In the latest clustering."),
            )
        ]
        for stream, activity in self._board.activities.items():
            if activity.estimates:
                quality = activity.estimates[-1].quality
                values = quality.k, quality.k_low, quality.usable, activity.speakers
                for gauge, value in zip(gauges, values, strict=True):
                    gauge.add_metric([stream], value)
        return gauges


def _summary(name: str, meaning: str, timing: Timing) -> Metric:
    summary = SummaryMetricFamily(name, meaning, timing.count, timing.total_seconds)
    for quantile in _QUANTILES if timing.recent else ():
        summary.add_sample(name, {"quantile": str(quantile)}, float(np.quantile(timing.recent, quantile)))
    return summary
