"""GMM systems, feature compensation, textures and classifiers, against independent truth."""

from itertools import combinations

import numpy as np
import pytest
import torch
from scipy import stats
from scipy.ndimage import correlate, gaussian_filter
from scipy.signal import freqz
from sklearn.mixture import GaussianMixture
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from toys import RATE, voice

from robustbench_spk import UserError
from robustbench_spk.backends.base import score_matrix
from robustbench_spk.backends.classifiers import Cnn, Recurrent
from robustbench_spk.backends.gmm import ubm
from robustbench_spk.backends.gmm.mixture import Mixture
from robustbench_spk.backends.gmm.supervector import GmmSvm, nuisance_directions
from robustbench_spk.backends.gmm.union import PosteriorUnion, subset_sums
from robustbench_spk.backends.patch_svm import PatchSvm
from robustbench_spk.core.parts import Items
from robustbench_spk.dsp import feature_compensation as features
from robustbench_spk.frontends import patch_features, textures
from robustbench_spk.frontends.base import Batch, Runtime
from robustbench_spk.frontends.cepstra import deltas
from robustbench_spk.models.specs import build_model

RNG = np.random.default_rng(0)
UBM = Mixture(RNG.dirichlet([5] * 6), RNG.normal(0, 2, (6, 4)), RNG.uniform(0.7, 1.5, (6, 4)))


def as_sklearn(means=UBM.means, deviations=UBM.deviations):
    model = GaussianMixture(6, covariance_type="diag", random_state=0)
    model.weights_, model.means_, model.covariances_ = UBM.weights, means, deviations**2
    model.precisions_cholesky_ = 1 / deviations
    return model


ENROL, TEST = np.split(RNG.permutation(as_sklearn().sample(400)[0]) + 0.4, 2)


def map_means(frames, model=None, relevance=8):
    model = model or as_sklearn()
    posteriors = model.predict_proba(frames)
    counts = posteriors.sum(axis=0)[:, None]
    share = counts / (counts + relevance)
    return share * (posteriors.T @ frames / counts) + (1 - share) * model.means_


def scored(backend, state, enrol=ENROL, test=TEST):
    return score_matrix(
        backend, state, backend.enrol(state, Items.of([enrol])), 1, Items.of([test])
    ).item()


def test_map_adaptation_and_the_score_equal_scikit_learn():
    assert UBM.means + UBM.offsets(ENROL, 8) * UBM.deviations == pytest.approx(map_means(ENROL))
    expected = as_sklearn(map_means(ENROL)).score(TEST) - as_sklearn().score(TEST)
    assert scored(ubm.GmmUbm(top=6), UBM.state()) == pytest.approx(expected, abs=1e-5)
    assert scored(ubm.GmmUbm(top=3), UBM.state()) == pytest.approx(expected, abs=5e-3)


def test_em_finds_the_density():
    frames = as_sklearn().sample(6000)[0]
    fitted = Mixture.fit(frames, 12)
    assert np.logaddexp.reduce(fitted.joint(frames), axis=1).mean() == pytest.approx(
        as_sklearn().score(frames), abs=0.06
    )
    adapted = UBM.adapted(frames, 1e-3)
    assert adapted.deviations == pytest.approx(UBM.deviations, rel=0.12)


def two_channels(shift=30.0, scale=1.0):
    means, deviations = (
        np.stack([UBM.means, scale * UBM.means + shift]),
        np.stack([UBM.deviations, scale * UBM.deviations]),
    )
    return UBM.state() | {"channel_means": means, "channel_deviations": deviations}


@pytest.mark.parametrize("kind", [ubm.FeatureMapping, ubm.ModelSynthesis])
def test_an_affine_channel_is_undone_exactly(kind):
    matched = scored(ubm.GmmUbm(), UBM.state())
    assert scored(kind(), two_channels(30, 2), test=2 * TEST + 30) == pytest.approx(
        matched, abs=1e-4
    )
    assert scored(kind(), two_channels(30, 2), enrol=2 * ENROL + 30) == pytest.approx(
        matched, abs=1e-4
    )


def test_fuzzy_bounds_are_the_extremes_over_each_interval():
    def bounded(means):
        grid = means[..., None] + np.linspace(0, 0.6, 601)
        logs = stats.norm.logpdf(TEST[:, None, :, None], grid, UBM.deviations[..., None])
        ends = (logs.max(axis=3), logs.min(axis=3))
        return np.mean([np.log(np.exp(end.sum(axis=2)) @ UBM.weights) for end in ends])

    expected = bounded(map_means(ENROL)) - bounded(UBM.means)
    assert scored(ubm.Type2Fuzzy(top=6, uncertainty=1), two_channels(0.6)) == pytest.approx(
        expected, abs=1e-4
    )
    assert scored(ubm.Type2Fuzzy(uncertainty=0), two_channels()) == pytest.approx(
        scored(ubm.GmmUbm(), UBM.state()), abs=1e-5
    )


def test_the_union_recursion_equals_enumerating_subsets():
    values = np.random.default_rng(1).random((6, 3))
    expected = [
        sum(np.prod(subset, axis=0) for subset in combinations(values, size))
        for size in range(1, 7)
    ]
    assert subset_sums(values) == pytest.approx(np.array(expected))


@pytest.mark.parametrize("against", ["ubm", "speakers"])
def test_the_union_score(against):
    def likelihoods(means):
        bands = stats.norm.pdf(TEST[:, None], means, UBM.deviations).transpose(2, 0, 1)
        return np.array(
            [
                sum(np.prod(s, axis=0) for s in combinations(bands, size)) @ UBM.weights
                for size in range(1, 5)
            ]
        )

    rival = UBM.offsets(-ENROL, 8)
    own = likelihoods(map_means(ENROL))
    below = (
        likelihoods(UBM.means)
        if against == "ubm"
        else own + likelihoods(UBM.means + rival * UBM.deviations)
    )
    backend = PosteriorUnion(against=against, subbands=4, orders=1, top=6)
    state = UBM.state() | {"rivals": rival[None], "scale": np.ones(4)}
    assert scored(backend, state) == pytest.approx(
        np.log((own / below).max(axis=0)).mean(), abs=1e-4
    )


def test_gmm_svm_equals_a_linear_svm_on_supervectors():
    def supervector(frames):
        return (
            np.sqrt(UBM.weights)[:, None] * (map_means(frames) - UBM.means) / UBM.deviations
        ).ravel()

    background = np.array(
        [supervector(TEST + shift) for shift in np.random.default_rng(1).normal(0, 0.5, (15, 4))]
    )
    svm = SVC(kernel="linear", C=1000).fit(
        np.vstack([background, supervector(ENROL)]), np.arange(16) == 15
    )
    found = scored(GmmSvm(), UBM.state() | {"background": background})
    assert found == pytest.approx(svm.decision_function([supervector(TEST)])[0], abs=1e-3)


def test_nap_finds_and_removes_the_nuisance():
    rng, speaker = np.random.default_rng(1), np.arange(200) // 5
    nuisance = np.linalg.qr(rng.normal(size=(24, 2)))[0].T
    vectors = 3 * rng.normal(size=(40, 24))[speaker] + rng.normal(size=(200, 2)) @ nuisance
    found = nuisance_directions(vectors, speaker, 2)
    assert found.T @ found == pytest.approx(nuisance.T @ nuisance, abs=1e-8)
    projected = GmmSvm().supervectors(UBM.state() | {"nuisance": found}, Items.of([ENROL]))
    assert projected @ nuisance.T == pytest.approx(0, abs=1e-8)


def test_warped_features_are_normal():
    frames = np.random.default_rng(1).exponential(size=(900, 2)) + np.linspace(0, 1, 900)[:, None]
    assert stats.kstest(features.warped(frames)[:, 0], "norm").pvalue > 0.2
    assert features.warped(frames[:99]) == pytest.approx(
        stats.norm.ppf((stats.rankdata(frames[:99], axis=0) - 0.5) / 99)
    )
    for frame in (0, 150, 400, 899):
        window = frames[np.clip(frame - 150, 0, 599) :][:301, 0]
        rank = stats.percentileofscore(window, frames[frame, 0], "mean") / 100
        assert features.warped(frames)[frame, 0] == pytest.approx(stats.norm.ppf(rank))


@pytest.mark.parametrize("hertz", [0.1, 4, 40])
def test_rasta_is_the_published_filter(hertz):
    wave = np.sin(2 * np.pi * hertz * np.arange(20_000) / 100)[:, None]
    gain = abs(freqz(0.1 * np.array([2, 1, 0, -1, -2]), [1, -0.98], [hertz], fs=100)[1][0])
    assert features.rasta(wave + 7)[10_000:].std() / wave.std() == pytest.approx(gain, rel=0.01)
    assert (gain > 0.9) == (hertz == 4)


def test_deltas_equal_torchaudio():
    functional = pytest.importorskip("torchaudio.functional", exc_type=ImportError)
    assert deltas(ENROL) == pytest.approx(
        functional.compute_deltas(torch.tensor(ENROL.T)).numpy().T
    )


def extracted(spec, samples):
    return build_model(spec).frontend.load(Runtime())(Batch(samples[None].astype(np.float32)))[0]


@pytest.mark.parametrize("compensation", ["cms", "cmvn", "rasta", "warp", "dlfba+rasta+cmvn"])
def test_compensation_removes_a_fixed_channel(compensation):
    speech = np.concatenate([voice(speaker) for speaker in range(3)]) + np.random.default_rng(
        1
    ).normal(0, 0.01, 3 * RATE)

    def change(how):
        one, other = (
            extracted(f"gmm-ubm,vad=false,compensation={how}", x)
            for x in (speech, np.convolve(speech, [1, 0.6])[:-1])
        )
        return np.linalg.norm(one - other) / np.linalg.norm(one - one.mean(axis=0))

    assert change(compensation) < change("none") / 3


def test_front_ends_have_the_stated_shapes_and_drop_silence():
    padded = np.r_[voice(1), np.zeros(RATE)]
    assert extracted("gmm-ubm,vad=false,deltas=2", padded).shape == (198, 60)
    assert 90 < len(extracted("gmm-ubm", padded)) < 103
    assert extracted("cnn-1d", padded).shape == (16, 26)
    assert extracted("bgru-blstm", padded).shape[1] == 39
    assert extracted("texture,patches=3", padded).shape == (3, 59 + 256 + 256)
    with pytest.raises(UserError, match="Choose one"):
        build_model("gmm-ubm,compensation=cms+warp")


def test_the_cnn_has_the_published_size_and_fills_short_tails():
    assert sum(p.numel() for p in Cnn().network(26, 36).parameters()) == 27_652
    assert Cnn().segments(np.arange(10)[:, None])[1].ravel().tolist() == [8, 9, 0, 1, 2, 3, 4, 5]


def test_the_hybrid_is_a_bgru_and_then_a_blstm():
    layers = Recurrent(layers="bgru160-blstm160").network(39, 5).layers
    assert [(type(layer), layer.hidden_size, layer.bidirectional) for layer in layers] == [
        (torch.nn.GRU, 160, True),
        (torch.nn.LSTM, 160, True),
    ]


IMAGE = np.random.default_rng(2).integers(256, size=(24, 30), dtype=np.uint8)


def test_the_spectrogram_image():
    time = np.arange(RATE) / RATE
    image = textures.spectrogram_image(
        np.sin(2 * np.pi * 1000 * time) + 10 ** (-30 / 20) * np.sin(2 * np.pi * 3000 * time)
    )
    assert image.shape == (109, 122)
    assert image[::-1][[32, 96, 64], 50].tolist() == pytest.approx([255, 127.5, 0], abs=1)


def test_lpq_is_the_signs_of_a_windowed_fourier_transform():
    spectrum = np.fft.fft2(np.fft.ifftshift(IMAGE[7:14, 9:16]))
    parts = [
        part
        for at in ((0, 1), (1, 0), (1, 1), (-1, 1))
        for part in (spectrum[at].real, spectrum[at].imag)
    ]
    assert textures.lpq_codes(IMAGE)[10, 12] == sum(
        1 << bit for bit, part in enumerate(parts) if part > 0
    )
    blurred = gaussian_filter(IMAGE, 0.6)
    assert np.mean(textures.lpq_codes(blurred) == textures.lpq_codes(IMAGE)) > 0.4


def test_bsif_is_the_signs_of_its_filters_and_lbp_ignores_contrast():
    responses = [correlate(IMAGE.astype(float), kernel) for kernel in textures.bsif_filters()]
    assert np.array_equal(
        textures.bsif_codes(IMAGE), sum((r > 0) << bit for bit, r in enumerate(responses))
    )
    assert textures.bsif_filters().shape == (8, 11, 11)
    assert np.array_equal(textures.lbp_codes(IMAGE // 2), textures.lbp_codes(IMAGE // 2 * 2))
    assert textures.lbp_codes(IMAGE).max() == 58


@pytest.mark.parametrize(("name", "size"), [("mobilenet", 1280), ("vgg16", 512)])
def test_network_descriptors_equal_timm(name, size, tmp_path, monkeypatch):
    timm = pytest.importorskip("timm", reason="needs the textures extra")
    from safetensors.torch import save_file

    monkeypatch.setattr(patch_features, "checkpoint_file", lambda _, file: tmp_path / file)
    save_file({"other": torch.ones(1)}, tmp_path / "model.safetensors")
    with pytest.raises(UserError, match="does not hold the weights"):
        extracted(f"texture,descriptors={name}", voice(1))
    model = timm.create_model(patch_features.NETWORKS[name]).eval()
    save_file(
        {k: v for k, v in model.state_dict().items() if not k.startswith("pre_logits")},
        tmp_path / "model.safetensors",
    )
    found = extracted(f"texture,descriptors={name},patches=2", voice(1))
    patch = torch.tensor(textures.spectrogram_image(voice(1))[:, 61:] / 255).float()
    mean, deviation = torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])[..., None, None]
    with torch.no_grad():
        expected = (
            model.forward_features(((patch - mean) / deviation)[None]).mean((2, 3))[0].numpy()
        )
    assert found.shape == (2, size)
    assert np.linalg.norm(found[1] - expected) < 1e-3 * np.linalg.norm(expected)


@pytest.mark.parametrize("speakers", [2, 4])
def test_the_patch_svm_equals_scikit_learn(speakers):
    rng = np.random.default_rng(3)
    rows, tests = np.split(
        rng.normal(size=(speakers, 1, 9)) + rng.normal(size=(speakers, 14, 9)), [12], axis=1
    )
    backend = PatchSvm(patches=2, c=(10,), gamma=(50, "auto"))
    models = backend.enrol({}, Items.of(rows))
    assert models.gamma == 1 / 9
    svm = make_pipeline(StandardScaler(), SVC(C=10, gamma="auto")).fit(
        rows.reshape(-1, 9), np.repeat(range(speakers), 12)
    )
    expected = svm.decision_function(tests.reshape(-1, 9)).reshape(speakers, 2, -1).mean(axis=1)
    assert score_matrix(backend, {}, models, speakers, Items.of(tests)).T[
        :, -expected.shape[1] :
    ] == pytest.approx(expected, abs=1e-3)
    alone = PatchSvm(patches=2, svm="per-speaker", impostors=1).enrol({}, Items.of(rows))
    assert [len(used) for _, used in alone.svms] == [24] * speakers
