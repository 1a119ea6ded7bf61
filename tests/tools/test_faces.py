import csv
import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from scipy.spatial.distance import cdist
from shared_data import dataset, reference
from sklearn.model_selection import cross_val_score

import eigenlens
from eigenlens import Eigenfaces, InputError
from eigenlens.cli import main
from eigenlens.tools.faces.images import read_images


@pytest.fixture(scope="module")
def orl():
    with np.load(dataset("orl_faces.npz")) as faces:
        return faces["images"], faces["labels"], faces["shot"] <= 5


def portraits(people=6, shots=4, seed=0, lighting=0):
    """People are mixtures of the same few patterns. The noise and the lighting depend on the seed."""
    fixed, rng = np.random.default_rng(7), np.random.default_rng(seed)
    patterns, who = fixed.standard_normal((5, 12, 10)), np.repeat(np.arange(people), shots)
    faces = np.tensordot(fixed.standard_normal((people, 5)), patterns, 1)[who]
    light = lighting * rng.standard_normal((len(who), 1, 1))
    return (128 + 8 * faces + light + rng.standard_normal(faces.shape)).clip(0, 255).astype(np.uint8), who


def write_album(folder, images, who, suffix=".png"):
    for number, (image, person) in enumerate(zip(images, who, strict=True)):
        (folder / f"人{person}").mkdir(parents=True, exist_ok=True)
        Image.fromarray(image).save(folder / f"人{person}" / f"{number}{suffix}")
    return folder


def test_orl_gives_the_reference_predictions(orl):
    (images, people, train), expected = orl, reference("eigenfaces")
    model = Eigenfaces(40).fit(images[train], people[train])
    assert model.predict(images[~train]).tolist() == expected["predictions"]
    assert model.score(images[~train], people[~train]) == expected["accuracy"]
    assert_allclose(model.explained_variance_, expected["eigenvalues"], rtol=1e-6)
    error = model.reconstruct(images[~train]) - images[~train]
    assert np.sqrt(np.mean(error**2)) == pytest.approx(expected["test_reconstruction_rmse"])


def test_the_setting_chosen_on_orls_training_images_beats_the_plain_one(orl):
    images, people, train = orl
    model = Eigenfaces(method="auto").fit(images[train], people[train])
    assert model.score(images[~train], people[~train]) > reference("eigenfaces")["accuracy"]


def test_the_rate_of_strangers_let_in_holds_for_people_never_seen(orl):
    images, people, train = orl
    rates, rng = [], np.random.default_rng(0)
    # One draw of ten strangers varies by 0.08. They are tried on the same shots as the calibration had.
    for _ in range(10):
        strangers = np.isin(people, rng.permutation(40)[:10] + 1)
        model = Eigenfaces(40, false_accept=0.1).fit(images[train & ~strangers], people[train & ~strangers])
        matches = model.identify(images[train & strangers])
        assert matches.is_face.mean() > 0.98
        rates.append(matches.known.mean())
    assert np.mean(rates) == pytest.approx(0.1, abs=0.07)


def test_the_rate_of_strangers_let_in_holds_with_few_people():
    rng, rates = np.random.default_rng(0), []
    for _ in range(150):
        images = np.repeat(rng.standard_normal((6, 4)), 2, axis=0) + rng.standard_normal((12, 4))
        model = Eigenfaces(4, false_accept=0.3).fit(images, np.arange(12) // 2)
        rates.append(model.identify(2**0.5 * rng.standard_normal((100, 4))).known.mean())
    assert 0.15 < np.mean(rates) < 0.3


@settings(max_examples=15, deadline=None, derandomize=True)
@given(st.integers(1, 7), st.integers(2, 4), st.integers(1, 9), st.sampled_from(["euclidean", "cosine"]))
def test_predictions_are_nearest_neighbours_on_an_exact_svd(people, shots, k, metric):
    (images, who), (new, _) = portraits(people, shots), portraits(9, 1, seed=1)
    rows, k = images.reshape(len(images), -1), min(k, len(images) - 1)
    mean = rows.mean(axis=0)
    axes = np.linalg.svd(rows - mean, full_matrices=False)[2][:k]
    distances = cdist((new.reshape(9, -1) - mean) @ axes.T, (rows - mean) @ axes.T, metric)
    matches = Eigenfaces(k, metric=metric).fit(images, who).identify(new)
    assert_allclose(matches.distance, distances.min(axis=1), atol=1e-8)
    assert_allclose(distances[np.arange(9), matches.nearest], matches.distance, atol=1e-8)
    assert_array_equal(matches.person, who[matches.nearest])


def test_fisherfaces_see_past_the_lighting():
    (images, who), (new, truth) = portraits(8, 3, lighting=30), portraits(8, 10, seed=1, lighting=30)
    scores = {
        method: Eigenfaces(10, method=method).fit(images, who).score(new, truth) for method in ("eigen", "fisher")
    }
    assert scores["fisher"] > max(scores["eigen"] + 0.1, 0.9)


def test_strangers_and_noise_are_not_known():
    images, who = portraits(14)
    model = Eigenfaces(5).fit(images[who < 10], who[who < 10])
    assert model.identify(portraits(14, seed=1)[0]).known.tolist() == (who < 10).tolist()
    assert not model.identify(np.random.default_rng(0).integers(0, 256, (3, 12, 10))).is_face.any()


def test_any_layout_of_the_images_gives_the_same_people():
    images, who = portraits()
    model = Eigenfaces(5).fit([Image.fromarray(image) for image in images], who)
    assert model.predict(images[5]).tolist() == [1]
    assert_array_equal(model.predict(images.reshape(24, -1)), who)
    assert_array_equal(Eigenfaces(5).fit(images.reshape(24, -1), who).predict(images), who)
    assert_allclose(model.inverse_transform(model.transform(images)), images, atol=6)
    assert cross_val_score(Eigenfaces(5), np.stack([images] * 3, axis=-1), who, cv=2).tolist() == [1, 1]


@pytest.mark.parametrize(("people", "shots"), [(2, 1), (6, 1), (1, 4), (2, 2)])
def test_few_images_still_give_a_model_and_a_report(people, shots, tmp_path):
    images, who = portraits(people, shots)
    model = Eigenfaces(method="auto").fit(images, who)
    assert_array_equal(model.predict(images), who)
    assert model.identify(images).known.all()
    assert "data:image/png" in model.report(tmp_path / "faces.html", "zh").read_text(encoding="utf-8")


def test_a_saved_model_gives_the_same_matches(tmp_path):
    images, who = portraits()
    model = Eigenfaces(6, method="fisher").fit(write_album(tmp_path / "people", images, who))
    model.save(tmp_path / "faces.npz")
    loaded = eigenlens.load(tmp_path / "faces.npz")
    assert_array_equal(loaded.identify(images).distance, model.identify(images).distance)
    assert loaded.predict(images).tolist() == [f"人{person}" for person in who]
    assert loaded.fisherfaces_.shape == (5, 12, 10)


def test_arrays_that_differ_in_size_are_named():
    images, who = portraits()
    with pytest.raises(InputError, match=r"2 \(11, 10\)"):
        Eigenfaces().fit([*images[:2], images[2, 1:], *images[3:]], who)
    with pytest.raises(InputError, match=r"shape \(10, 12\), and the model's have \(12, 10\)"):
        Eigenfaces().fit(images, who).predict(images.transpose(0, 2, 1))


def test_colour_depth_and_rotation_do_not_change_an_image(tmp_path):
    image = portraits()[0][0]
    Image.fromarray(image).save(tmp_path / "1.pgm")
    Image.fromarray(image).convert("RGBA").save(tmp_path / "2.PNG")
    Image.fromarray(image.astype(np.uint16) * 257).save(tmp_path / "3.png")
    turned = Image.Exif()
    turned[0x0112] = 6
    Image.fromarray(np.rot90(image)).save(tmp_path / "10.png", exif=turned)
    (tmp_path / "._1.pgm").write_text("a resource fork")
    (tmp_path / "README").write_text("not an image")
    album = read_images(tmp_path)
    assert album.names == ["1.pgm", "2.PNG", "3.png", "10.png"]
    assert_array_equal(album.images, [image] * 4)
    assert "README" in str(album.findings[0])


def test_the_command_names_every_bad_image_and_writes_nothing(tmp_path, capsys):
    folder = write_album(tmp_path / "people", *portraits())
    (folder / "人0" / "broken.jpg").write_bytes(b"\xff\xd8\xff not really")
    Image.new("L", (20, 24)).save(folder / "人1" / "large.png")
    command = ["faces", str(folder), "-o", str(tmp_path / "out"), "--lang", "en"]
    assert main(command) == 2
    error = capsys.readouterr().err
    assert all(part in error for part in ("人0/broken.jpg", "人1/large.png (20x24)", "--resize 10x12"))
    assert not (tmp_path / "out").exists()
    (folder / "人0" / "broken.jpg").rename(folder / "broken.txt")
    assert main([*command, "--resize", "10x12"]) == 0
    Image.new("L", (10, 12)).save(folder / "loose.png")
    assert main([*command, "--resize", "10x12"]) == 2
    assert "no person's folder: loose.png" in capsys.readouterr().err


def test_the_wrong_input_or_command_is_told_the_right_one(tmp_path, capsys):
    images, who = portraits()
    np.save(tmp_path / "faces.npy", images)
    folder, out = str(write_album(tmp_path / "people", images, who)), tmp_path / "out"
    assert main(["faces", str(tmp_path / "faces.npy"), "-o", str(out)]) == 2
    assert "Give a folder of images" in capsys.readouterr().err
    assert main(["faces", folder, "-o", str(out)]) == 0
    assert main(["project", str(out / "model.npz"), folder, "-o", str(tmp_path / "new")]) == 2
    assert "faces FOLDER --model" in capsys.readouterr().err


@pytest.mark.parametrize("lang", ["en", "zh"])
def test_the_command_learns_and_then_identifies(lang, tmp_path, capsys):
    (images, who), out = portraits(14), tmp_path / "out"
    known = write_album(tmp_path / "known", images[who < 10], who[who < 10])
    new = write_album(tmp_path / "new", *portraits(14, 1, seed=1), suffix=".bmp")
    assert main(["faces", str(known), "-k", "5", "-o", str(out), "--json", "--lang", lang]) == 0
    summary = json.loads(capsys.readouterr().out)
    assert (summary["n_samples"], summary["n_components"], summary["accuracy"]) == (40, 5, 1)
    naming = ["faces", str(new), "--model", str(out / "model.npz"), "--lang", lang, "-o"]
    assert main([*naming, str(out)]) == 2
    assert main([*naming, str(tmp_path / "named")]) == 0
    with (tmp_path / "named" / "predictions.csv").open(encoding="utf-8-sig") as table:
        assert [row["person"] for row in csv.DictReader(table)] == [f"人{i}" for i in range(10)] + [""] * 4
