"""A damage image as a picture file."""

import io
from pathlib import Path

from matplotlib.figure import Figure
from matplotlib.patches import Circle

from lambnode.atomic import write_whole
from lambnode.diagnosis.imaging import Field, Image
from lambnode.layout import Layout


def save_picture(image: Image, layout: Layout, file: Path, field: Field | None = None) -> None:
    """The file's suffix chooses the format, such as .png or .svg."""
    figure = Figure(figsize=(7, 6), layout="constrained")
    field = field or image.best
    axes = figure.add_subplot(aspect="equal", xlabel="x (mm)", ylabel="y (mm)")
    axes.set_title("An image has no threshold: a healthy plate's has a peak too", size="medium")
    mesh = axes.pcolormesh(image.x_mm, image.y_mm, getattr(image, field), rasterized=True)
    figure.colorbar(mesh, label=field, shrink=0.7)
    axes.set(xlim=image.x_mm[[0, -1]], ylim=image.y_mm[[0, -1]])
    for stiffener in layout.stiffeners:
        axes.plot(*zip(stiffener.from_mm, stiffener.to_mm, strict=True), "w:")
    for name, place_mm in layout.transducers_mm.items():
        axes.plot(*place_mm, "wo")
        axes.annotate(name, place_mm, (4, 4), textcoords="offset points", c="w", parse_math=False)
    if found := image.estimate(field):
        axes.add_patch(Circle(found.point_mm, found.radius_mm, fill=False, color="red"))
    content = io.BytesIO()
    figure.savefig(content, format=file.suffix[1:])
    write_whole(file, content.getvalue())
