"""Reading a question's images, and encoding them as the official scripts do."""

import io
import warnings
import zipfile
import zlib

from PIL import Image

from rxneval.errors import NotScoredError
from rxneval.models.content import InlineImage
from rxneval.qa.sets.questions import Picture

MAX_IMAGE_BYTES = 50_000_000
MAX_IMAGE_PIXELS = 50_000_000
_FORMATS = "PNG", "JPEG", "WEBP", "GIF", "BMP", "TIFF"
_SENT_UNCHANGED = _FORMATS[:4]  # providers take no others
_JPEG_QUALITY = 95
_IMAGE_ERRORS = OSError, SyntaxError, ValueError, Image.DecompressionBombError


def read_picture(picture: Picture) -> bytes:
    """Return an image file's content, once its header shows an image within the limits."""
    if isinstance(picture, bytes):
        name, content = "The figure", picture
    else:
        name = f"The image {picture}"
        if not picture.is_file():
            raise NotScoredError("missing_input", f"{name} is missing.")
        try:
            with picture.open("rb") as file:
                content = file.read(MAX_IMAGE_BYTES + 1)
        except (OSError, zipfile.BadZipFile, zlib.error) as error:
            raise NotScoredError("bad_input", f"{name} cannot be read: {error}.") from error
    if len(content) > MAX_IMAGE_BYTES:
        raise NotScoredError("bad_input", f"{name} is over {MAX_IMAGE_BYTES / 1e6:g} MB.")
    try:
        with warnings.catch_warnings(action="ignore"), _open_image(content) as image:
            pixels = image.width * image.height
    except _IMAGE_ERRORS as error:
        raise NotScoredError("bad_input", f"{name} is not a usable image file.") from error
    if pixels > MAX_IMAGE_PIXELS:
        limit = f"{MAX_IMAGE_PIXELS / 1e6:g} million pixels"
        raise NotScoredError("bad_input", f"{name} has over {limit}.")
    return content


def as_figure(content: bytes) -> InlineImage:
    """Return a figure as SF-QA sends it: an RGB JPEG."""
    return InlineImage.of(_encode(on_white(content), "JPEG"), "image/jpeg")


def on_white(content: bytes) -> Image.Image:
    """Return an image in RGB. Transparency becomes white, or black lines would vanish."""
    image = _decode(content)
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image.convert("RGB")


def as_option_image(content: bytes) -> InlineImage:
    """Return FD-QA's image unchanged, under its true media type."""
    image = _decode(content)
    if image.format in _SENT_UNCHANGED:
        return InlineImage.of(content, Image.MIME[str(image.format)])
    return InlineImage.of(_encode(image, "PNG"))


def _open_image(content: bytes) -> Image.Image:
    return Image.open(io.BytesIO(content), formats=_FORMATS)


def _decode(content: bytes) -> Image.Image:
    try:
        image = _open_image(content)
        image.load()
    except _IMAGE_ERRORS as error:
        raise NotScoredError("bad_input", f"An image is damaged: {error}.") from error
    return image


def _encode(image: Image.Image, kind: str) -> bytes:
    file = io.BytesIO()
    try:
        image.convert("RGB").save(file, kind, quality=_JPEG_QUALITY)
    except _IMAGE_ERRORS as error:
        raise NotScoredError("bad_input", f"An image cannot be sent as {kind}: {error}.") from error
    return file.getvalue()
