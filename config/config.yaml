# The defaults, with those in the other YAML files here. Your --configfile has only what differs.
# docs/config-reference.md describes each key.

data_dir: data

compute:
  gpu: auto
  backend: auto
  threads: auto
  precision: float32
  group_size: auto

features:
  mfcc:  # as the GM-TCNet authors' code computes them
    kind: mfcc
    rate: 22050
    fft: 2048
    frame: 2048
    hop: 512
    window: hann
    mels: 128
    coefficients: 39
  mfcc_text: {extends: mfcc, frame: 1102, hop: 276, window: hamming}  # as their text says
  mfcc_speech:
    extends: mfcc
    rate: 16000
    fft: 1024
    frame: 1024
    decibels: 60
    speech_only: true
  mfez: {kind: mfez}
  mfez_absolute: {extends: mfez, positions: absolute}
  log_mel: {kind: log_mel, rate: 16000, fft: 512, frame: 400, hop: 160, window: hann, mels: 64}
  egemaps: {kind: opensmile, feature_set: eGeMAPSv02}
  compare: {kind: opensmile, feature_set: ComParE_2016}
  whisper_mean:
    kind: encoder
    model: openai/whisper-small
    layers: [6, 7, 8, 9, 10, 11, 12]
    statistics: [mean]
  whisper_rich:
    extends: whisper_mean
    layers: [3, 4, 5, 6, 7, 8, 9, 10, 11, 12]
    statistics: [mean, std]
    speech_only: true

models:
  gmtcnet:
    display_name: GM-TCNet
    features: mfcc
    network:
      kind: gmtcnet
      channels: 39
      blocks: 7
      levels: 2
      sub_blocks: 3
      dilation: ours
      scale: multi
    training:
      epochs: 300
      batch_size: 64
      learning_rate: 0.001
      beta_1: 0.93
      beta_2: 0.98
      epsilon: 1.0e-8
      selection: last
  gmtcnet_text: {extends: gmtcnet, features: mfcc_text, display_name: GM-TCNet (text's MFCCs)}
  levels1: {extends: gmtcnet, network: {levels: 1}, display_name: 1 level}
  levels3: {extends: gmtcnet, network: {levels: 3}, display_name: 3 levels}
  levels4: {extends: gmtcnet, network: {levels: 4}, display_name: 4 levels}
  sub_blocks1: {extends: gmtcnet, network: {sub_blocks: 1}, display_name: 1 sub-block}
  sub_blocks2: {extends: gmtcnet, network: {sub_blocks: 2}, display_name: 2 sub-blocks}
  sub_blocks4: {extends: gmtcnet, network: {sub_blocks: 4}, display_name: 4 sub-blocks}
  sub_blocks5: {extends: gmtcnet, network: {sub_blocks: 5}, display_name: 5 sub-blocks}
  max_scale: {extends: gmtcnet, network: {scale: max}, display_name: Max-scale}
  raw128: {extends: gmtcnet, network: {dilation: raw}, display_name: Raw-128}
  raw256: {extends: gmtcnet, network: {dilation: raw, blocks: 8}, display_name: Raw-256}
  ours128: {extends: gmtcnet, network: {blocks: 6}, display_name: Ours-128}

  gmtcnet_fast:
    display_name: GM-TCNet (fast)
    extends: gmtcnet
    features: mfcc_speech
    standardize: true
    training:
      epochs: 70
      batch_size: 32
      learning_rate: 0.003
      beta_1: 0.9
      muon_rate: 0.02
      weight_decay: 0.004
      schedule: cosine
      label_smoothing: 0.1
      crop: 64
      stretch: 0.15
      warp: 0.15
      offset: 0.3
  timnet:
    display_name: TIM-Net
    extends: gmtcnet
    network: {kind: timnet, channels: 39, blocks: 8, dropout: 0.1}
    training: {epochs: 500, label_smoothing: 0.1}

  srestcn:
    display_name: S-ResTCN
    features: mfez
    standardize: true
    network:
      kind: srestcn
      filters: [32, 64, 128, 256, 256]
      dropout: 0.5
      residual: true
      attention: 64
    training:
      epochs: 300
      batch_size: 128
      learning_rate: 0.001
      beta_1: 0.5
      beta_2: 0.999
      epsilon: 1.0e-7
      selection: validation
      patience: 50
  restcn: {extends: srestcn, network: {attention: 0}, display_name: ResTCN}
  tcn: {extends: restcn, network: {residual: false}, display_name: TCN}
  srestcn_search:  # the choices that the paper leaves open
    extends: srestcn
    display_name: S-ResTCN (searched)
    search:
      features: [mfez, mfez_absolute]
      network.readout: [flatten, mean]
      network.attention: [64, 128]
      network.dropout_position: [blocks, head]
    search_options: {trial_count: 8, metric: war}
  mfez_svm:
    display_name: MFEZ SVM
    features: mfez
    standardize: true
    network: {kind: svm, c: 10}
  egemaps_svm:
    display_name: eGeMAPS SVM
    features: egemaps
    standardize: true
    network: {kind: svm, c: 1}
    training: {class_weight: balanced}
  compare_svm:
    display_name: ComParE SVM
    extends: egemaps_svm
    features: compare
    network: {c: 0.001, linear: true}

  whisper_probe:
    display_name: Whisper probe
    features: whisper_mean
    standardize: true
    network: {kind: logistic, c: 0.1}
  best:
    display_name: Whisper probe (tuned)
    features: whisper_rich
    standardize: true
    network:
      kind: logistic
      c: [0.01, 0.001, 0.1, 1]
      balanced: true


  # Small enough for the demo.
  tiny:
    display_name: Tiny GM-TCNet
    extends: gmtcnet
    standardize: true
    network: {channels: 12, blocks: 4}
    training: {epochs: 40, batch_size: 16, learning_rate: 0.003}
  tiny_one_level: {extends: tiny, network: {levels: 1}, display_name: Tiny GM-TCNet (1 level)}
  tiny_srestcn:
    display_name: Tiny S-ResTCN
    extends: srestcn
    network: {filters: [8, 16], attention: 8}
    training: {epochs: 40, batch_size: 32}

# The names noise_<SNR>db, mp3_<rate>k, aac_<rate>k and opus_<rate>k need no entry.
conditions:
  telephone: {telephone: true, display_name: Telephone}
  reverberation: {reverberation_seconds: 0.6, display_name: Reverberation}

# Reports say so beside the scores of a model on a corpus that its settings were developed on.
developed_on:
  srestcn: [emodb]
  srestcn_search: [emodb]
  gmtcnet_fast: [emodb, ravdess]
  best: [emodb, ravdess]
