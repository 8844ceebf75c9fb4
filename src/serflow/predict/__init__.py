"""Apply a trained model to recordings of any length."""

from serflow.predict.recognizer import NO_SPEECH, Recognizer

__all__ = ["NO_SPEECH", "Recognizer"]
