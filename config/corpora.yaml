# The built-in corpora and protocols. docs/config-reference.md describes each key.

corpora:
  casia:
    clip_seconds: 3.99093  # the authors' 88,000 samples at 22,050 Hz
  emodb:
    clip_seconds: 4.35374  # 96,000
    url: https://zenodo.org/records/7447302/files/emodb.zip?download=1
    checksum: md5:9d21362dbc5676ef3ab4745d83ced0db
  ravdess:
    clip_seconds: 4.98866  # 110,000
    url: https://zenodo.org/records/1188976/files/Audio_Speech_Actors_01-24.zip?download=1
    checksum: sha256:5d208e01632cc3e5242106fa2af3273e6dc5239fb8143131979ac74c4aa40657
  savee:
    clip_seconds: 5.89569  # 130,000
  synthetic:               # generated from a seed, for the demo
    clip_seconds: 1.5
  banglaser:
  cremad:                  # file by file: its table has the checksums
    url: https://media.githubusercontent.com/media/CheyneyComputerScience/CREMA-D/1658cd342dff90010aa843eaeebd53610a08b1dc/AudioWAV/
  emovo:
  iemocap:
  msp_podcast:
  nemo:
    url: https://raw.githubusercontent.com/amu-cai/nEMO/66de9999a8f2f605eb5f64841790aa5cb0877782/samples/
  shemo:
  tess:

protocols:
  speakers: {kind: speakers, display_name: Unseen speakers}
  sessions: {kind: leave_one_group_out, group_column: session, display_name: Unseen sessions}
  random5: {kind: random_k_fold, fold_count: 5, display_name: Random 5-fold}
  random10: {kind: random_k_fold, fold_count: 10, display_name: Random 10-fold}
  holdout: {kind: random_split, test_fraction: 0.2, display_name: Random hold-out}
  split622:
    kind: random_split
    test_fraction: 0.2
    validation_fraction: 0.2
    display_name: Random 6:2:2 split
  fixed: {kind: fixed, display_name: Fixed split}
  all: {kind: all, display_name: Whole corpus}
