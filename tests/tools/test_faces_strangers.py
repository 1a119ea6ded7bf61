"""Strangers stay out at the stated rate, are never counted as recognised, and a poor model says so."""

import numpy as np
import pytest
from shared_data import dataset

from eigenlens import Eigenfaces
from eigenlens.tools.faces.images import Album
from eigenlens.tools.faces.job import identify


def people(rng, count, shots, noise=0.3):
    faces = np.repeat(rng.standard_normal((count, 3, 2)), shots, axis=0)
    return faces + noise * rng.standard_normal(faces.shape), np.repeat([f"p{i}" for i in range(count)], shots)


def findings_for(model, images, folders):
    album = Album(images=images, names=[f"{i}.png" for i in range(len(images))], people=folders, findings=())
    return {found.code: found for found in identify(album, "new", model.model_).findings}


@pytest.mark.parametrize("known", [10, 30])
def test_the_rate_holds_for_other_people_on_other_occasions(known):
    with np.load(dataset("orl_faces.npz")) as faces:
        pixels, who, is_early = faces["images"].reshape(400, -1).astype(float), faces["labels"], faces["shot"] <= 5
    # Turning the pixels into 400 coordinates changes no distance.
    squares, directions = np.linalg.eigh(pixels @ pixels.T)
    images, rng, rates = directions * np.sqrt(squares), np.random.default_rng(known), []
    for _ in range(40):
        is_known = np.isin(who, rng.permutation(40)[:known] + 1)
        model = Eigenfaces(40, false_accept=0.1).fit(images[is_known & is_early], who[is_known & is_early])
        rates.append(model.identify(images[~is_known]).known.mean())
    assert 0.05 < np.mean(rates) < 0.11


def test_the_rate_that_a_balanced_threshold_states_holds_for_other_people():
    rng, stated, found = np.random.default_rng(0), [], []
    for _ in range(40):
        model = Eigenfaces(6).fit(*people(rng, 12, 4, noise=0.5))
        stated.append(model.model_.calibration.false_accept)
        found.append(model.identify(people(rng, 200, 1, noise=0.5)[0]).known.mean())
    assert np.mean(stated) / 2 < np.mean(found) < np.mean(stated)


def test_only_the_right_person_counts_as_recognised():
    images, who = people(np.random.default_rng(0), 8, 4, noise=0.05)
    model = Eigenfaces(6).fit(images, who)
    # Training images all match, whatever folder they are put in.
    found = findings_for(model, images[:8], ["p0", "p0", "p0", "p5", "eve", "eve", "eve", None])
    assert found["faces_identified"].params == {"known": 3, "n": 4}
    assert found["faces_misnamed"].params["names"] == ["3.png"]
    assert (found["faces_strangers_let_in"].params["count"], found["faces_strangers_let_in"].level) == (3, "problem")
    assert found["faces_matched"].params == {"known": 1, "n": 1}
    assert "faces_identified" not in findings_for(model, images[:2], ["eve", "eve"])
    assert "faces_strangers_kept_out" in findings_for(model, 50 * images[:2], ["eve", "eve"])


def test_an_inaccurate_model_is_a_problem_when_fitted_and_when_used():
    rng = np.random.default_rng(0)
    images, who = people(rng, 10, 5, noise=3)
    model = Eigenfaces(6).fit(images, who)
    assert [found.code for found in model.findings_ if found.level == "problem"] == ["faces_inaccurate"]
    assert "faces_inaccurate" in findings_for(model, images[:2], [None, None])
    assert not Eigenfaces(6).fit(*people(rng, 10, 5)).model_.problems


def test_a_rate_too_low_for_the_images_is_a_problem():
    model = Eigenfaces(6, false_accept=0.001).fit(*people(np.random.default_rng(0), 10, 5))
    assert [found.code for found in model.model_.problems] == ["faces_rate_too_low"]
