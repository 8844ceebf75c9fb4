# The model that `serflow predict` uses by default. `make model` trains and exports it.
# `whisper_finetuned` is for experiments.

corpora:
  general_pool:  # the corpora whose licenses allow the weights to be distributed
    display_name: the general pool
    pool: [emodb, cremad, banglaser]
    label_map: {boredom: null}

features:
  whisper_quantized:
    kind: quantized_whisper
    model: openai/whisper-small
    revision: 973afd24965f72e36ca33b3055d56a652f456b4d
    layer_count: 3
  whisper_log_mel: {extends: log_mel, fft: 400, mels: 80, speech_only: true}

models:
  general:
    display_name: General
    features: whisper_quantized
    standardize: true
    network: {kind: ridge, penalty: 0.001}
    training: {class_weight: balanced}
  whisper_finetuned:
    display_name: Whisper (fine-tuned)
    features: whisper_log_mel
    network: {kind: finetuned, model: openai/whisper-small, layer_count: 4, trainable_layer_count: 2}
    training:
      epochs: 6
      batch_size: 16
      learning_rate: 0.0001
      beta_1: 0.9
      beta_2: 0.98
      epsilon: 1.0e-6
      schedule: cosine
      label_smoothing: 0.1
      class_weight: balanced
      crop: 256

experiments:
  general_model:
    title: The default model, with its scores on unseen speakers and corpora
    parts: [general_speakers, general_transfer]
  general_speakers:
    title: Unseen speakers of the pool
    corpora: [general_pool]
    models: [general]
    protocols: [speakers, all]
    show: [scores, confusion, calibration]
  general_transfer:
    title: Unseen corpora
    corpora: [general_pool, ravdess, emovo, tess, shemo, nemo, savee, casia]
    skip_missing: true
    models: [general]
    protocols: [from_general_pool]
    show: [transfer]

developed_on:
  general: [ravdess, emovo, tess, shemo]
