"""The figures of reports. Altair is slow to import, so each module loads on first use."""

lazy import tutor_sim.reports.charts.audit as audit
lazy import tutor_sim.reports.charts.calibration as calibration
lazy import tutor_sim.reports.charts.live as live
lazy import tutor_sim.reports.charts.models as models
lazy import tutor_sim.reports.charts.runs as runs

__all__ = ["audit", "calibration", "live", "models", "runs"]
