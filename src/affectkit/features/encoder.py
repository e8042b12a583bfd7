"""A frozen, pretrained picture encoder from Hugging Face or from a folder."""

import json
import threading
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any, Self

import numpy as np
from PIL import Image as Pillow
from pydantic import BaseModel, ConfigDict

from affectkit.errors import InputError, require
from affectkit.features.blocks import Block
from affectkit.features.cache import digest
from affectkit.study.config import locate

BATCH = 16
_IMAGENET = {"image_mean": (0.485, 0.456, 0.406), "image_std": (0.229, 0.224, 0.225)}
_loading = threading.Lock()


class Encoder(BaseModel):
    """A model's name on Hugging Face, or its folder with a digest of the files in it.

    Saved models from before `follows_switches` learnt from pictures that were always rescaled and
    normalised, whatever the encoder's config said, and must go on getting those.
    """

    model_config = ConfigDict(frozen=True, extra="forbid")

    name: str
    content: str = ""
    follows_switches: bool = False

    @classmethod
    def find(cls, name: str, study_folder: Path) -> Self:
        folder = locate(study_folder, name).resolve()
        name, content = (str(folder), digest(folder)) if folder.is_dir() else (name, "")
        return cls(name=name, content=content, follows_switches=True)

    def describe(self, pictures: np.ndarray) -> Block:
        """Embed uint8 pictures, shape (n, height, width) or (n, height, width, 3); n may be 0."""
        torch = require("torch", "encoders")
        with _loading:
            model, processor = _load(self)
        # Without a picture the width of the embedding is still needed, so a blank one gives it.
        shown = pictures if len(pictures) else np.zeros((1, 1, 1), np.uint8)
        embeddings = []
        for start in range(0, len(shown), BATCH):
            batch = [_pixels(picture, processor) for picture in shown[start : start + BATCH]]
            pixels = torch.from_numpy(np.array(batch)).float()
            with torch.inference_mode():
                hidden = model(pixel_values=pixels.permute(0, 3, 1, 2)).last_hidden_state
            # Averaged here, because many checkpoints hold no trained weights for a pooling layer.
            embeddings.append(hidden.mean(dim=(2, 3) if hidden.ndim == 4 else 1).numpy())
        values = np.concatenate(embeddings)[: len(pictures)]
        return Block(values, {"dimension": tuple(map(str, range(values.shape[1])))})


@cache
def _load(encoder: Encoder) -> tuple[Any, dict[str, Any]]:
    """The model, and the config that says how its pictures are prepared."""
    transformers = require("transformers", "encoders")
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    name = encoder.name
    if encoder.content and digest(Path(name)) != encoder.content:
        raise InputError(
            f"The encoder's folder {name} is gone or has changed since the model was trained. "
            "Put it back, or train again."
        )
    try:
        model, loading = transformers.AutoModel.from_pretrained(
            name,
            use_safetensors=True,
            trust_remote_code=False,
            attn_implementation="eager",  # a config may otherwise name code to download
            dtype="float32",
            output_loading_info=True,
        )
        # The library's own picture processors may need torchvision, so only their config is read.
        path = transformers.utils.cached_file(name, "preprocessor_config.json")
        processor = dict(json.loads(Path(path).read_bytes()))
    except Exception as error:  # the hub, the disk and each model raise their own kinds
        raise InputError(
            f"The encoder '{name}' cannot be loaded ({str(error).strip().partition(chr(10))[0]}). "
            "Without a network, copy a model's config.json, preprocessor_config.json and "
            'model.safetensors into a folder, and write encoder = "that/folder" under [image] or '
            "[face] in study.toml."
        ) from error
    model = getattr(model, "vision_model", model)
    untrained = [key for key in loading["missing_keys"] if "pooler" not in key]
    if untrained or model.main_input_name != "pixel_values":
        raise InputError(
            f"'{name}' is not a whole picture encoder. Name a model such as facebook/dinov2-small."
        )
    if not encoder.follows_switches:
        sizes_and_norms = ("size", "crop_size", *_IMAGENET)
        processor = _IMAGENET | {key: processor[key] for key in sizes_and_norms if key in processor}
    return model.eval(), processor


def _pixels(picture: np.ndarray, processor: Mapping[str, Any]) -> np.ndarray:
    """What the library's processors make of a picture, but squeezed to a square and not cropped."""
    size = processor.get("crop_size") if processor.get("do_center_crop", True) else None
    size = size or processor.get("size") or 224
    side_px = min(size.values()) if isinstance(size, dict) else size
    square = Pillow.fromarray(picture).convert("RGB")
    values = np.array(square.resize((side_px, side_px), processor.get("resample")), float)
    mean, spread = (np.array(processor.get(key) or usual) for key, usual in _IMAGENET.items())
    if processor.get("do_rescale", True):
        values *= processor.get("rescale_factor", 1 / 255)
        values -= bool(processor.get("rescale_offset"))
    # Only MobileViT's processor has this switch, under two names, and it never normalises.
    is_flipped = processor.get("do_flip_channel_order", processor.get("do_flip_channels"))
    if processor.get("do_normalize", True) and is_flipped is None:
        values = (values - mean) / spread
    if processor.get("include_top"):  # EfficientNet's divides once more.
        values /= spread
    return values[..., ::-1] if is_flipped else values
