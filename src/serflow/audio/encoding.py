"""Audio encoding with FFmpeg's libraries."""

import io

import numpy as np


def encode_audio(
    samples: np.ndarray, sample_rate: int, container: str, codec: str, bit_rate: int | None
) -> bytes:
    """Encode samples as the content of an audio file.

    Parameters
    ----------
    samples : np.ndarray, shape (sample_count,) or (sample_count, 2)
        Mono or stereo, with full scale at 1.
    sample_rate : int
        In Hz. If the codec does not support it, the next higher supported rate is used.
    container : str
        An FFmpeg muxer, such as "mp3", "mp4", "adts", "ogg" or "webm".
    codec : str
        An FFmpeg encoder, such as "libmp3lame", "aac" or "libopus".
    bit_rate : int or None
        In bits per second. None selects the encoder's default.
    """
    import av

    layout = "mono" if samples.ndim == 1 else "stereo"
    interleaved = np.ascontiguousarray(samples, np.float32).reshape(1, -1)
    frame = av.AudioFrame.from_ndarray(interleaved, format="flt", layout=layout)
    frame.sample_rate, frame.pts = sample_rate, 0
    supported_rates = av.Codec(codec, "w").audio_rates or [sample_rate]
    higher_rates = [rate for rate in supported_rates if rate >= sample_rate]
    encoded_rate = min(higher_rates, default=max(supported_rates))
    content = io.BytesIO()
    with av.open(content, "w", format=container) as output:
        stream = output.add_stream(codec, rate=encoded_rate, layout=layout)
        assert isinstance(stream, av.AudioStream)
        if bit_rate:
            stream.codec_context.bit_rate = bit_rate
        output.mux(stream.encode(frame))
        output.mux(stream.encode(None))
    return content.getvalue()
