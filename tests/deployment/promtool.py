"""Write cases for `promtool test rules`, and run them on the chart's rules."""

import json
import tempfile

import numpy as np

from tests.support import ROOT, run, tool

RULES = ROOT / "helm/oodgate/files/rules.yml"


class Case:
    """Series with one sample a minute, and what must be firing when."""

    def __init__(self, minutes, held_out=180, expected=0.05, up=1):
        self.minutes, self.series, self.checks = minutes, [], []
        self.gauge("up", up, model=None)
        self.gauge("oodgate_held_out_images", held_out)
        self.gauge("oodgate_expected_ood_rate", expected)
        self.gauge("oodgate_burst_size", 10)

    def gauge(self, name, values, **labels):
        """`values` is one for all minutes, or one for each. NaN stands for no sample."""
        labels = {"job": "oodgate", "instance": "a", "model": "m"} | labels
        pairs = ",".join(f"{key}={json.dumps(value)}" for key, value in labels.items() if value)
        samples = np.broadcast_to(values, self.minutes + 1)
        text = " ".join("stale" if np.isnan(value) else f"{value:f}" for value in samples)
        self.series.append({"series": f"{name}{{{pairs}}}", "values": text})
        if name == "oodgate_decisions_total":  # the service counts each for the whole model too
            self.series.append({"series": f"oodgate_verdicts_total{{{pairs}}}", "values": text})

    def counter(self, name, each_minute, **labels):
        totals = np.broadcast_to(each_minute, self.minutes).cumsum()
        self.gauge(f"oodgate_{name}", np.insert(totals, 0, 0), **labels)

    def images(self, each_minute, ood=0.05, low=0.5 / 0.95, changing=1, source="cam", **labels):
        """`low` is the share of accepted images that score below the held-out median."""
        labels["source"] = source
        accepted = each_minute * (1 - ood)
        self.counter("decisions_total", accepted, decision="in", **labels)
        self.counter("decisions_total", each_minute * ood, decision="ood", **labels)
        self.counter("picture_changes_total", each_minute * changing, **labels)
        self.counter("p_value_count", each_minute, **labels)
        self.counter("p_value_bucket", each_minute - accepted * low, le="0.5", **labels)

    def phases(self, first, **changes):
        """A value for each minute, as in phases(1, at_30=2)."""
        values = np.full(self.minutes, float(first))
        for start, value in changes.items():
            values[int(start.removeprefix("at_")) :] = value
        return values

    def expect(self, minute, expression, samples):
        samples = [{"labels": labels, "value": float(value)} for labels, value in samples.items()]
        self.checks.append({"expr": expression, "eval_time": f"{minute}m", "exp_samples": samples})

    def firing(self, minute, *alerts):
        """These and no others: names, or NAME/SOURCE."""
        self._expect_alerts(minute, 'ALERTS{alertstate="firing"}', alerts)

    def ever_fired(self, *alerts):
        ever = f'max_over_time(ALERTS{{alertstate="firing"}}[{self.minutes}m])'
        self._expect_alerts(self.minutes, ever, alerts)

    def _expect_alerts(self, minute, selector, alerts):
        names = (f"Oodgate{alert}".partition("/") for alert in alerts)
        labels = [
            f'{{alertname="{name}"' + (f',source="{source}"}}' if source else "}")
            for name, _, source in names
        ]
        self.expect(minute, f"count by (alertname, source) ({selector})", dict.fromkeys(labels, 1))

    def verify(self):
        test = {"interval": "1m", "input_series": self.series, "promql_expr_test": self.checks}
        suite = {"rule_files": [str(RULES)], "evaluation_interval": "1m", "tests": [test]}
        with tempfile.NamedTemporaryFile("w") as file:
            print(json.dumps(suite), file=file, flush=True)
            done = run("test", "rules", file.name, command=[tool("promtool")])
        assert done.returncode == 0, done.stdout + done.stderr
