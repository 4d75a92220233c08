"""A TuneSpec, back from the JSON in a result's summary."""

from typing import Any

from prof_bayes.model.spec import (
    ErrorModel,
    FitOptions,
    MinuitOptions,
    ObjectiveOptions,
    SamplerOptions,
    SearchOptions,
    SurrogateSpec,
    TargetSpec,
    TuneSpec,
)


def spec_from_json(record: dict[str, Any]) -> TuneSpec:
    """The inverse of `TuneSpec.to_json`. An option that the record lacks takes its default."""

    def tupled(part: dict[str, Any]) -> dict[str, Any]:
        return {key: tuple(value) if isinstance(value, list) else value for key, value in part.items()}

    target, surrogate, search = tupled(record["target"]), tupled(record["surrogate"]), record["search"]
    target["errors"] = ErrorModel(**target["errors"])
    surrogate["fit"] = FitOptions(**surrogate["fit"])
    return TuneSpec(
        method=record["method"],
        seed=record["seed"],
        target=TargetSpec(**target),
        surrogate=SurrogateSpec(**surrogate),
        minuit=MinuitOptions(**record["minuit"]),
        sampler=SamplerOptions(**record["sampler"]),
        search=search and _search_from_json(tupled(search)),
        professor=record["professor"],
    )


def _search_from_json(record: dict[str, Any]) -> SearchOptions:
    options = dict(record)
    options["objective"] = record["objective"] and ObjectiveOptions(**record["objective"])
    options["ranges"] = record.get("ranges") and {name: tuple(span) for name, span in record["ranges"].items()}
    return SearchOptions(**options)
