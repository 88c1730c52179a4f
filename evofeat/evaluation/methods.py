"""Pipelines for the audio methods that `fit` and `compare` accept by name, and their baselines."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Literal

from sklearn.base import clone
from sklearn.pipeline import Pipeline, make_pipeline

from evofeat.algorithms.errors import InputError
from evofeat.evaluation.method_names import LAST_LAYER, MFCC, OPENSMILE_SETS, parse_method
lazy from evofeat.classifiers import make_classifier, make_regressor
lazy from evofeat.data.study import Study
lazy from evofeat.features.base import AudioTransformer
lazy from evofeat.features.evolved import EvolvedFrontEnd
lazy from evofeat.features.is09 import IS09Features
lazy from evofeat.features.mean_log_spectrum import MeanLogSpectrum
lazy from evofeat.features.modulation import ModulationCepstra
lazy from evofeat.features.normalise import SpeakerNormaliser
lazy from evofeat.features.opensmile import OpenSmileFeatures
lazy from evofeat.features.spline import SplineCepstra
lazy from evofeat.features.weighted_normalise import WeightedSpeakerNormaliser
lazy from evofeat.fitting import find_searches
lazy from evofeat.selectors.ensemble import ParetoEnsembleClassifier
lazy from evofeat.selectors.spea import SPEASelector
lazy from evofeat.selectors.wrapper import WrapperSelector


@dataclass(frozen=True)
class SearchBudget:
    """Limits for every search of a run. None keeps the estimator's default."""

    generations: int | None = None
    population_size: int | None = None
    max_time: float | None = None

    def get_params(self) -> dict[str, object]:
        """Return the limits that are set, by estimator parameter name."""
        return {name: value for name, value in asdict(self).items() if value is not None}

    def apply(self, pipelines: Iterable[Pipeline]) -> None:
        """Set the limits on every search in `pipelines`; raise `InputError` if there is none."""
        searches = find_searches(list(pipelines))
        if self.get_params() and not searches:
            raise InputError(
                "--generations, --population and --max-time require a method that searches"
            )
        for search in searches:
            search.set_params(**self.get_params())


@dataclass(frozen=True)
class MethodSettings:
    """Settings shared by all audio methods of a run. None keeps each method's default."""

    classifier: str | None = None
    normalise: str | None = None
    paper: bool = False
    rate: int | None = None
    budget: SearchBudget = field(default_factory=SearchBudget)
    task: Literal["classification", "regression"] = "classification"
    sensitivity: float | None = None
    specificity: float | None = None
    encoder: str | None = None
    device: str | None = None

    def describe_settings(self) -> dict[str, object]:
        """Return the settings that differ from their defaults, by command-line option name."""
        settings = asdict(self)
        settings |= settings.pop("budget")
        settings["population"] = settings.pop("population_size")
        if self.task == "classification":
            del settings["task"]
        return {
            k: value for k, value in settings.items() if value is not None and value is not False
        }

    def build_pipelines(
        self, methods: Sequence[str], positive: Hashable = None
    ) -> tuple[dict[str, Pipeline], dict[str, list[str]]]:
        """Return the pipelines by name, and the names of each method's baselines.

        A method is a front end with an optional selector, such as "is09+spea". Its first baseline
        is MFCC with the same sample rate, filter count, normalisation and classifier, so methods
        that differ in those have different baselines. The method "mel" is the baseline `MFCC`
        itself. With an encoder, "evolved" also has the encoder's last layer and itself without
        the encoder as baselines. `positive` is the class that `sensitivity` refers to.
        """
        parsed = {method: parse_method(method) for method in methods}
        if self.encoder is not None and all(name != "evolved" for name, _ in parsed.values()):
            raise InputError("--encoder requires --method evolved")
        pipelines: dict[str, Pipeline] = {}
        baselines: dict[str, list[str]] = {}
        mfcc_names: dict[str, str] = {}
        for method in sorted(parsed, key=lambda name: name != "mel"):
            front_end_name, selector = parsed[method]
            self._check_method(front_end_name, selector)
            front_end = self._build_front_end(front_end_name)
            classifier = self._choose_classifier(front_end_name, selector)
            mfcc = front_end.baseline()
            mfcc_name = mfcc_names.setdefault(
                repr((mfcc, classifier)), f"{MFCC} for {method}" if pipelines else MFCC
            )
            variants: dict[str, tuple[AudioTransformer, str | None]] = {mfcc_name: (mfcc, None)}
            if front_end_name == "evolved" and self.encoder is not None:
                variants[f"{method} without encoder"] = clone(front_end), selector
                front_end.set_params(encoder=self.encoder, device=self.device or "auto")
                variants[LAST_LAYER] = front_end.last_layer_baseline(), None
            if method != "mel":
                baselines[method] = list(variants)
                variants[method] = clone(mfcc) if front_end_name == "mel" else front_end, selector
            for name, steps in variants.items():
                pipelines[name] = self._build_pipeline(*steps, classifier, positive)
        self.budget.apply(pipelines.values())
        return pipelines, baselines

    def _check_method(self, front_end: str, selector: str | None) -> None:
        if self.task == "regression":
            if self.paper:
                raise InputError("--paper requires --task classification")
            if front_end in ("modulation", "spline"):
                raise InputError(
                    f"the method {front_end} requires class labels; "
                    "for --task regression use --method evolved, is09 or mel"
                )
            if selector == "spea":
                raise InputError(
                    "the selector spea requires class labels; for --task regression use wrapper"
                )
        is_unpublished = front_end == "evolved" or (front_end, selector) == ("modulation", None)
        if self.paper and (is_unpublished or selector == "wrapper"):
            raise InputError(
                f"the method {front_end if is_unpublished else selector} has no published "
                "settings; --paper applies to spline, is09 and spea"
            )

    def _build_front_end(self, name: str) -> AudioTransformer:
        """Return the front end `name`; for "mel", the one whose baseline it is."""
        front_end: AudioTransformer
        if name == "evolved":
            front_end = EvolvedFrontEnd(task=self.task)
        elif name == "spline" or (name == "mel" and self.paper):
            front_end = SplineCepstra.paper() if self.paper else SplineCepstra()
        elif name in ("modulation", "mel"):
            front_end = ModulationCepstra()
        elif name in OPENSMILE_SETS:
            front_end = OpenSmileFeatures(OPENSMILE_SETS[name])
        else:
            front_end = IS09Features() if name == "is09" else MeanLogSpectrum()
        if self.rate is not None:
            front_end.set_params(sample_rate=self.rate)
        return front_end

    def _choose_classifier(self, front_end: str, selector: str | None) -> str:
        if self.classifier is not None:
            return self.classifier
        if self.paper and (selector == "spea" or front_end == "is09"):
            return "mlp"
        return "cubic" if self.paper or front_end == "spline" else "rbf"

    def _build_pipeline(
        self,
        front_end: AudioTransformer,
        selector: str | None,
        classifier_name: str,
        positive: Hashable,
    ) -> Pipeline:
        # The classifier's gamma assumes a mean variance of 1, which a weighted subset lacks.
        is_weighted = isinstance(front_end, EvolvedFrontEnd) and selector is None
        steps = [front_end]
        if self.normalise:
            steps.append(WeightedSpeakerNormaliser() if is_weighted else SpeakerNormaliser())
        predictor = self._build_predictor(classifier_name, positive, scale=not is_weighted)
        if selector == "wrapper":
            steps.append(WrapperSelector(task=self.task))
        elif selector == "spea" and self.paper:
            predictor = ParetoEnsembleClassifier(SPEASelector.paper(), predictor)
        elif selector == "spea":
            steps.append(SPEASelector())
        return make_pipeline(*steps, predictor)

    def _build_predictor(self, name: str, positive: Hashable, *, scale: bool) -> Pipeline:
        if self.task == "regression":
            return make_regressor(name, scale=scale)
        return make_classifier(
            name,
            random_state=None,
            scale=scale,
            calibrate=not self.paper,
            sensitivity=self.sensitivity,
            specificity=self.specificity,
            positive=positive,
        )


def resolve_sample_rates(
    pipelines: Mapping[str, Pipeline], baselines: Mapping[str, Sequence[str]], study: Study
) -> dict[str, int]:
    """Return the sample rate at which each pipeline analyses `study` when fitted on all of it.

    A method and its baselines have the rate of its MFCC, which is resolved without a search.
    """
    mfcc_names = {name: name for name in pipelines}
    for method, names in baselines.items():
        mfcc_names |= dict.fromkeys([method, *names], names[0])
    rates = {
        name: int(clone(pipelines[name][0]).fit(study.recordings, study.y).sample_rate_)
        for name in set(mfcc_names.values())
    }
    return {name: rates[mfcc_name] for name, mfcc_name in mfcc_names.items()}
