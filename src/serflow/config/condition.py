"""The schema of the section `conditions`."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from serflow.config.base import ConfigModel, UserPath

_CODEC_NAMES = {"mp3": "MP3", "aac": "AAC", "opus": "Opus"}


class ConditionConfig(ConfigModel):
    """Degradations, which apply in this order: reverberation, noise, telephone, codec."""

    reverberation_seconds: Annotated[float, Field(gt=0, le=10)] | None = None
    """The decay time by 60 dB of a generated room response."""
    snr: Annotated[float, Field(ge=-40, le=100)] | None = None
    """Add noise at this signal-to-noise ratio in dB, measured over the whole clip."""
    noise_directory: UserPath | None = None
    """Recordings of noise. By default the noise is white."""
    telephone: bool = False
    """300 to 3,400 Hz, sampled at 8 kHz and coded with 8-bit mu-law."""
    codec: Literal["mp3", "aac", "opus"] | None = None
    """A lossy codec."""
    kilobits: Annotated[int, Field(ge=6, le=320)] = 32
    """The codec's bit rate in kbit/s."""
    display_name: str = ""
    """The name in tables and figures."""

    @model_validator(mode="after")
    def _check_effect(self) -> Self:
        if self.noise_directory and self.snr is None:
            raise ValueError("noise_directory requires snr to be set")
        if self.snr is None and not (self.reverberation_seconds or self.telephone or self.codec):
            raise ValueError("expected reverberation_seconds, snr, telephone or codec")
        return self


def parse_condition_name(name: str) -> dict[str, Any] | None:
    """Return the entry that a name such as noise_10db or mp3_32k stands for."""
    if match := re.fullmatch(r"noise_(-?\d+)db", name):
        return {"snr": match[1], "display_name": f"Noise, {match[1]} dB SNR"}
    if match := re.fullmatch(rf"({'|'.join(_CODEC_NAMES)})_(\d+)k", name):
        display_name = f"{_CODEC_NAMES[match[1]]}, {match[2]} kbit/s"
        return {"codec": match[1], "kilobits": match[2], "display_name": display_name}
    return None
