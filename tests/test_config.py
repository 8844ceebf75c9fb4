import pytest
from helpers import extend_model

from serflow.config.files import read_config_files
from serflow.config.loading import load_config
from serflow.config.references import find_interpretation_errors
from serflow.config.schema import Config
from serflow.config.trials import list_trials
from serflow.errors import UserError
from serflow.pipeline.launcher import build_command

GRID = {"corpora": ["emodb"], "models": ["gmtcnet"]}
ALIAS_BOMB = "a0: &a0 [x, x, x, x, x, x, x, x, x]\n" + "".join(
    f"a{i}: &a{i} [{', '.join([f'*a{i - 1}'] * 9)}]\n" for i in range(1, 9)
)


def define_experiment(**changes):
    return {"experiments": {"x": GRID | changes}}


def define_model(**entry):
    return {"models": {"m": {"extends": "gmtcnet", **entry}}}


def read_text_as_config(directory, text):
    (directory / "mine.yaml").write_text(text)
    return load_config(read_config_files([directory / "mine.yaml"]))


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"modles": {}}, "unknown key 'modles'; did you mean 'models'?"),
        (
            define_model(training={"epoch": 1}),
            "m.training: unknown key 'epoch'; did you mean 'epochs'",
        ),
        (
            define_model(training={"momentum": 1}),
            "'momentum'; expected one of class_weight, epochs,",
        ),
        (
            {"models": {"gmtcnet": {"training": {"epochs": 0}}}},
            "gmtcnet.training.epochs: .* found 0",
        ),
        ({"models": {"m": {"extend": "tcn"}}}, "did you mean 'extends'?"),
        (define_model(extends="gmtcent"), "did you mean 'gmtcnet'?"),
        (define_model(extends="m"), "circular inheritance: m -> m"),
        (define_model(features="mfc"), "did you mean 'mfcc'?"),
        (define_model(features=["mfez", "mfcc"]), "one vector per clip, found mfcc"),
        (define_model(network={"kind": "logistc"}), "did you mean 'logistic'?"),
        (define_model(training={"patience": 3}), "patience=3 requires selection: validation"),
        (define_model(training={"crop": True}), "crop: expected a number, found true"),
        (define_model(extends="srestcn", network={"attention": True}), "expected a number"),
        (define_model(extends="srestcn", network={"filters": [4, True]}), "expected a number"),
        (define_model(extends="mfez_svm", training={"epochs": 3}), "expected one of class_weight"),
        (
            define_model(extends="gmtcnet_fast", features="mfez", training={"warp": 0}),
            "crop requires",
        ),
        (define_model(search={"network.chanels": [1]}), "search: network: .* mean 'channels'"),
        (define_model(search={"training.epochs": [5, 0]}), "training.epochs: .* found 0"),
        (
            define_model(search={key: [*range(20)] for key in "abc"}),
            "at most 1,000 trials, found 8,000",
        ),
        (
            define_experiment(models=["GM-TCNet"]),
            "unknown model 'GM-TCNet'; did you mean 'gmtcnet'?",
        ),
        (define_model(search={"training.loss": [{"file": "a.py"}]}), "cannot be searched"),
        (define_model(extends="best", search={"network.c": [[1, 2]]}), "one value per trial"),
        (define_experiment(corpora=["emo-db"]), "did you mean 'emodb'?"),
        (define_experiment(protocols=["speaker"]), "did you mean 'speakers'?"),
        (define_experiment(seeds=[True]), "expected a number"),
        (define_experiment(models=[]), "at least one entry under models"),
        (define_experiment(protocols=["cross_corpus"]), "requires two corpora"),
        (define_experiment(test_conditions=["telefone"]), "did you mean 'telephone'?"),
        ({"corpora": {"emo_db": {}}}, "no path, and .* did you mean 'emodb'?"),
        ({"corpora": {"$(x)": {"path": "a"}}}, "expected a name of letters"),
        ({"corpora": ["emodb"]}, "corpora: expected keys and values"),
        ({"experiments": {"figures": GRID}}, "this name is reserved"),
    ],
)
def test_an_error_is_one_line(overrides, message):
    with pytest.raises(UserError, match=message) as error:
        load_config(overrides)
    assert "\n" not in str(error.value)


def test_two_errors_with_equal_text_are_both_listed():
    with pytest.raises(UserError, match=r"(?s)2 problems.*training\.epochs.*training\.batch_size"):
        load_config(define_model(training={"epochs": 0, "batch_size": 0}))


def test_feature_maps_require_a_gmtcnet():
    config = load_config(define_experiment(models=["tcn"], show=["maps", "projections"]))
    [message] = find_interpretation_errors("x", config)
    assert "['maps'] require a GM-TCNet" in message


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            "models: {a: 1}\ndata_dir: x\nmodels: {b: 1}",
            "'models' is on line 1 and again on line 3",
        ),
        ("models:\n  a: {extends: tcn}\n  a: {}", "'a' is on line 2 and again on line 3"),
        ("data_dir: x\nmodels:\n\ta: 1", "not valid YAML: .* line 3"),
        (
            "experiments: {demo_speakers: {seeds: [007, 008, 010]}}",
            "reads 010 as the octal number 8",
        ),
        (ALIAS_BOMB, "expands to more than the limit of 100,000 values$"),
        ("- a", "expected keys and values, found list"),
    ],
)
def test_an_invalid_file_is_named_with_its_cause(tmp_path, text, message):
    with pytest.raises(UserError, match=rf"mine\.yaml: .*{message}"):
        read_text_as_config(tmp_path, text)


@pytest.mark.parametrize(
    ("line", "message"),
    [("--configfile mine", "A target goes before"), ("--configfile a --configfile=b", "A B")],
)
def test_a_command_line_that_would_lose_an_argument_is_rejected(line, message):
    with pytest.raises(UserError, match=message):
        build_command(["--config", "a=1", *line.split()])


@pytest.mark.parametrize(
    "text", ["", "# nothing", "models:\ncorpora:\n  emodb:", "\ufeffcompute:\r\n"]
)
def test_an_empty_file_or_section_gives_the_defaults(tmp_path, text):
    assert read_text_as_config(tmp_path, text) == load_config()


def test_blank_values_exponents_and_leading_zeros_are_read_as_written(tmp_path):
    config = read_text_as_config(
        tmp_path,
        "experiments:\n  x:\n    title:\n    corpora: emodb\n    models: m\n"
        "    seeds: [007, 008, 7]\n"
        "models: {m: {extends: gmtcnet, network: {file: a.py, options: {l2: 1e-4, name: e1}}}}",
    )
    experiment = config.experiments["x"]
    assert (experiment.title, experiment.corpora, experiment.seeds) == ("", ["emodb"], [7, 8])
    assert config.models["m"].network.options == {"l2": 0.0001, "name": "e1"}


def test_extending_changes_only_the_given_keys():
    changed, base = extend_model("raw256", training={"epochs": "20"}), extend_model("gmtcnet")
    assert (changed.network.blocks, changed.network.dilation, changed.display_name) == (
        8,
        "raw",
        "",
    )
    assert changed.training == base.training.model_copy(update={"epochs": 20})


def test_a_classical_estimator_inherits_no_training():
    assert extend_model("srestcn", network={"kind": "svm", "c": 10}).training is None


def test_an_entry_with_its_own_base_or_source_replaces_the_built_in():
    own_svm = {"features": "mfez", "network": {"kind": "svm", "c": 3}}
    models = {
        "best": {"extends": "gmtcnet"},
        "srestcn": {"extends": "gmtcnet"},
        "egemaps_svm": own_svm,
    }
    overrides = {"models": models, "corpora": {"savee": {"path": "clips.csv"}}}
    config = load_config(overrides | {"experiments": {"quickstart": GRID}})
    assert config.models["best"] == extend_model("gmtcnet")
    assert config.models["egemaps_svm"].to_dict() == own_svm
    assert config.models["restcn"] == load_config().models["restcn"]
    assert "best" not in config.developed_on
    assert config.corpora["savee"].clip_seconds is None
    assert config.experiments["quickstart"].protocols == ["speakers"]


def test_a_partial_entry_changes_the_built_in_and_its_descendants():
    overrides = {
        "models": {"gmtcnet": {"training": {"epochs": 7}}},
        "corpora": {"savee": {"path": "a.zip"}},
    }
    config = load_config(overrides)
    assert (config.models["levels1"].training.epochs, config.corpora["savee"].clip_seconds) == (
        7,
        5.89569,
    )


def test_a_config_survives_the_file_of_a_job():
    config = load_config(define_experiment(test_conditions=["noise_-5db", "mp3_32k"]))
    assert (config.conditions["noise_-5db"].snr, config.conditions["mp3_32k"].codec) == (-5, "mp3")
    assert Config.model_validate(config.to_dict()) == config


def test_a_search_lists_its_grid_or_a_fixed_sample_of_it():
    grid = {"training.epochs": [1, 2, 3], "network.blocks": [4, 5]}
    trials = list_trials(extend_model("gmtcnet", search=grid))
    points = [(model.network.blocks, model.training.epochs) for _, model in trials]
    assert points == [(4, 1), (4, 2), (4, 3), (5, 1), (5, 2), (5, 3)]
    sampled = extend_model("gmtcnet", search=grid, search_options={"trial_count": 4})
    assert len(sample := list_trials(sampled)) == 4
    assert all(trial in trials for trial in sample)
    assert list_trials(sampled) == sample
