"""How often a model gives the same answer when a recording is saved in another way.

    python benchmarks/agreement.py DIRECTORY [--model general] [--clip-count 300]

Use recordings at 48 kHz, such as those of RAVDESS: EMO-DB has nothing above 8 kHz to lose.
"""

import argparse
import io
from pathlib import Path

import numpy as np
import pandas as pd
import soundfile
from scipy.signal import resample_poly

from serflow import audio
from serflow.audio.encoding import encode_audio
from serflow.predict import Recognizer

NOISE_SECONDS, NOISE_RMS = 17, 1e-3  # -60 dBFS


def encode_variants(samples, sample_rate, rng):
    """Return the content of each variant's file. The resampler is not serflow's own."""

    def encode_file(values, subtype="PCM_16", file_format="WAV", target_rate=sample_rate):
        values = resample_poly(values, target_rate, sample_rate)
        values = values if subtype == "FLOAT" else values.clip(-1, 1)
        soundfile.write(file := io.BytesIO(), values, target_rate, subtype, format=file_format)
        return file.getvalue()

    def surround_with_noise(exponent):
        white = rng.normal(size=NOISE_SECONDS * sample_rate)
        frequencies = np.fft.rfftfreq(len(white), 1 / sample_rate)
        noise = np.fft.irfft(np.fft.rfft(white) / np.maximum(frequencies, 10) ** exponent)
        before, after = np.split(noise * NOISE_RMS / noise.std(), [rng.integers(len(noise))])
        return encode_file(np.concatenate([before, samples, after]))

    return {
        "FLAC": encode_file(samples, file_format="FLAC"),
        "MP3": encode_file(samples, "MPEG_LAYER_III", "MP3"),
        "OGG at 22 kHz": encode_file(samples, "VORBIS", "OGG", 22_050),
        "m4a at 64 kbit/s": encode_audio(samples, sample_rate, "mp4", "aac", 64_000),
        "44.1 kHz": encode_file(samples, target_rate=44_100),
        "16 kHz": encode_file(samples, target_rate=16_000),
        "8 kHz mu-law": encode_file(samples, "ULAW", target_rate=8000),
        "20 dB louder, in floats": encode_file(samples * 10, "FLOAT"),
        "20 dB quieter, in floats": encode_file(samples / 10, "FLOAT"),
        "20 dB quieter, in 16 bits": encode_file(samples / 10),
        "DC offset of 0.05": encode_file(samples + 0.05),
        "in brown noise": surround_with_noise(1),
        "in white noise": surround_with_noise(0),
    }


def measure_agreement(recognizer, paths):
    """Return for each variant the percentage of clips whose emotion does not change."""
    rng, rows = np.random.default_rng(0), []
    for path in paths:
        expected = recognizer.predict(path).emotion[0]
        variants = encode_variants(*audio.read_audio(path), rng)
        tables = {name: recognizer.predict(io.BytesIO(data)) for name, data in variants.items()}
        rows.append({name: table.emotion[0] == expected for name, table in tables.items()})
    return 100 * pd.DataFrame(rows).mean()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path)
    parser.add_argument("--model", default="general")
    parser.add_argument("--clip-count", type=int, default=300)
    options = parser.parse_args()
    paths = np.random.default_rng(0).permutation(audio.find_audio_files(options.directory))
    paths = paths[: options.clip_count]
    agreement = measure_agreement(Recognizer(options.model), paths)
    print(f"Percent of {len(paths)} clips (targets: 90; 80 for mu-law and noise):")
    print(agreement.round(1).to_string())


if __name__ == "__main__":
    main()
