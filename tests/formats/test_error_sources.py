"""How the labels of error sources are classed. Most are from Rivet's references; the classes are model-labelled."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from prof_bayes.formats.error_sources import classify, total_errors, with_breakdown
from prof_bayes.model.histogram import Histogram

INDEPENDENT = [
    "stat", "Stat. unc.", "Statistical uncertainty", "sys,MC-stat", "sysMCStat", "BkgMCstat", "Data statistics",
    "stat,Muon_Fit_Stat", "$\\delta_{\\text{stat}}$", "sys,uncorr", "Syst_JES_Uncorr", "PID stat(uncorr)",
    "sys,Point-to-point systematic error.", "sys,Additional point to point systematic error", "sys,suncor",
]  # fmt: skip
CORRELATED = [
    "sys", "lumi", "sys,(jes) EffectiveNP Statistical1", "JET_EtaIntercalibration_TotalStat", "MUON_EFF_RECO_STAT",
    "sys,final state radiation", "state", "EL_EFF_ID_TOTAL_1NPCOR_PLUS_UNCOR", "corr,elFFSTAT1", "FAKELEP_Total",
    "EL_EFF_ID_SIMPLIFIED_UncorrUncertaintyNP3", "sys, luminosity unc.", "pdf_unc", "sys,Overall systematic error.",
    "sys,OVERALL NORMALIZATION ERROR//THE SYSTEMATIC POINT-TO-POINT ERROR IS INCLUDED", "sys,pT-independent",
]  # fmt: skip


def kinds(*labels):
    return [source.kind for source in classify(labels)]


def test_labels_beside_stat_and_sys():
    assert [label for label in INDEPENDENT if kinds(label, "stat.", "syst")[0] != "independent"] == []
    assert [label for label in CORRELATED if kinds(label, "stat.", "syst")[0] != "correlated"] == []


@pytest.mark.parametrize(
    ("labels", "first"),
    [
        (["error"], "total"),
        (["error", "sys,Overall normalization error"], "independent"),
        (["stat+sys"], "total"),
        (["stat+syst", "stat"], "total"),
        (["Tot. Uncert.", "Stat. Uncert."], "total"),
        (["sys,total", "stat"], "correlated"),
        (["Total syst.", "stat", "JES", "JER"], "systematic total"),
        (["Full Uncertainty_1", "Full Uncertainty_2"], "correlated"),
        (["sys,iso unc", "sys,iso cor"], "independent"),
    ],
)
def test_labels_that_depend_on_their_company(labels, first):
    assert kinds(*labels)[0] == first


def measured(sizes):
    labels = tuple(sizes)
    shifts = np.array([[[-size, size] for size in sizes.values()]], dtype=float)
    one = np.ones(1)
    return with_breakdown(Histogram(one, one, one, *total_errors(labels, shifts)), labels, shifts)


@pytest.mark.parametrize(
    ("sizes", "error", "correlated"),
    [
        ({"stat": 3, "sys": 4}, 5, 4),
        ({"stat": 3, "sys": 4, "Total": 5}, 5, 4),
        ({"stat": 3, "sys": 4, "Total": 0}, 5, 4),
        ({"stat": 3, "Total": 5}, 5, 4),
        ({"stat": 12, "JES": 3, "JER": 4, "Total syst.": 5}, 13, 5),
        ({"stat": 12, "sys,uncorr": 3, "sys,total": 5}, 13, 4),
        ({"": 5, "stat": 3, "sys": 40}, 5, 4),
        ({"stat": 3, "sys,uncor": 4}, 5, 0),
    ],
)
def test_a_total_is_counted_once(sizes, error, correlated):
    found = measured(sizes)
    assert (found.error[0], np.linalg.norm(found.systematics)) == pytest.approx((error, correlated))


def test_a_total_alone_has_no_breakdown():
    assert measured({"error": 2}).systematics is None


@given(st.dictionaries(st.sampled_from(["", "Total", "sys,total", "stat", "sys", "lumi", "uncor"]), st.floats(0, 9)))
def test_correlated_errors_never_exceed_the_total(sizes):
    found = measured(sizes | {"JES": 1})
    assert np.linalg.norm(found.systematics) <= found.error[0] * (1 + 1e-12)
