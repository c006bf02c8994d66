"""Learning limits the threads of BLAS, which belong to the whole process."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from threadpoolctl import threadpool_info

import whirl
from whirl.classification import auto
from whirl.classification.weak_supervision.self_training import SelfTraining

TEXTS = ["football goal", "football referee", "bread oven", "hot bread"]


def blas_threads():
    return {library["num_threads"] for library in threadpool_info() if library["user_api"] == "blas"}


def classify():
    whirl.WhirlClassifier().fit(TEXTS, ["sport", "sport", "food", "food"])


def bootstrap():
    whirl.TitleWordClassifier({"sport": "football", "food": "bread"}).fit(TEXTS)


@pytest.mark.parametrize("fit", [classify, bootstrap])
def test_fits_that_overlap_each_have_one_thread_and_give_the_others_back(fit, monkeypatch):
    fit()
    first_in, second_in, first_out, seen = threading.Event(), threading.Event(), threading.Event(), []

    def meeting(learn):
        def met(*arguments):
            if not first_in.is_set():
                first_in.set()
                second_in.wait(1)  # In vain, if the fits take turns.
            else:
                second_in.set()
                assert first_out.wait(120)
            seen.append(blas_threads())
            return learn(*arguments)

        return met

    monkeypatch.setattr(auto, "stacking_weights", meeting(auto.stacking_weights))
    monkeypatch.setattr(SelfTraining, "fit", meeting(SelfTraining.fit))
    with ThreadPoolExecutor(2) as pool:
        if (before := blas_threads()) <= {1}:
            pytest.skip("this BLAS has no threads to limit")
        first = pool.submit(fit)
        assert first_in.wait(120)
        second = pool.submit(fit)
        first.result()
        first_out.set()
        second.result()
        assert (seen, blas_threads()) == ([{1}, {1}], before)
