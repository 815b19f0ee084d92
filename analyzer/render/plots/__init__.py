"""Pictures of findings and of the whole case. They are matplotlib figures, made without pyplot."""

from analyzer.render.plots.canvas import inline_svg
from analyzer.render.plots.finding import plot_finding
from analyzer.render.plots.timeline import plot_timeline

__all__ = ["inline_svg", "plot_finding", "plot_timeline"]
