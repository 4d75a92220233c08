"""The matplotlib figures. Each function returns a Figure, which `report.style.save_figure` writes."""
