"""The methods paragraph of a run, and the references that it cites."""

import re
from collections.abc import Iterator

from sklearn.base import BaseEstimator

from evofeat import __version__
from evofeat.evaluation.intervals import CROSS_VALIDATION_VARIANCE_FACTOR
from evofeat.evaluation.results import Comparison
from evofeat.fitting import find_searches
from evofeat.report.answer import choose_primary_method, describe_mixed_groups, get_primary_level
from evofeat.report.step_descriptions import describe_pipeline
from evofeat.report.subject import Subject

_REFERENCES = frozendict(
    {
        "Dempster et al., 2021": "Dempster, A., Schmidt, D. F. and Webb, G. I. (2021). MiniRocket: "
        "a very fast (almost) deterministic transform for time series classification. Proc. KDD, "
        "248-257.",
        "Eyben et al., 2010": "Eyben, F., Wöllmer, M. and Schuller, B. (2010). openSMILE: the "
        "Munich versatile and fast open-source audio feature extractor. Proc. ACM Multimedia, "
        "1459-1462.",
        "Fortin et al., 2012": "Fortin, F.-A., De Rainville, F.-M., Gardner, M.-A., Parizeau, M. "
        "and Gagné, C. (2012). DEAP: evolutionary algorithms made easy. Journal of Machine "
        "Learning Research, 13, 2171-2175.",
        "Lin, 1989": "Lin, L. I.-K. (1989). A concordance correlation coefficient to evaluate "
        "reproducibility. Biometrics, 45(1), 255-268.",
        "Pedregosa et al., 2011": "Pedregosa, F. et al. (2011). Scikit-learn: machine learning in "
        "Python. Journal of Machine Learning Research, 12, 2825-2830.",
        "Hesterberg, 2015": "Hesterberg, T. C. (2015). What teachers should know about the "
        "bootstrap: resampling in the undergraduate statistics curriculum. The American "
        "Statistician, 69(4), 371-386.",
        "Schuller et al., 2009": "Schuller, B., Steidl, S. and Batliner, A. (2009). The "
        "INTERSPEECH 2009 Emotion Challenge. Proc. Interspeech, 312-315.",
        "Sidorov et al., 2014": "Sidorov, M., Brester, C., Semenkin, E. and Minker, W. (2014). "
        "Speaker state recognition with neural network-based classification and self-adaptive "
        "heuristic feature selection. Proc. ICINCO.",
        "Vignolo et al., 2016": "Vignolo, L. D., Prasanna, S. R. M., Dandapat, S., Rufiner, H. L. "
        "and Milone, D. H. (2016). Feature optimisation for stress recognition in speech. Pattern "
        "Recognition Letters, 84, 1-7.",
        "Zitzler and Thiele, 1999": "Zitzler, E. and Thiele, L. (1999). Multiobjective "
        "evolutionary algorithms: a comparative case study and the strength Pareto approach. IEEE "
        "Transactions on Evolutionary Computation, 3(4), 257-271.",
    }
)


def format_methods(comparison: Comparison, subject: Subject) -> str:
    """Return a paragraph on the data, pipelines, protocol, statistics and software of a run."""
    sentences = [_describe_data(comparison, subject), *_describe_pipelines(comparison)]
    if comparison.protocol.folds:
        sentences += _describe_protocol(comparison, subject)
        sentences += _describe_statistics(comparison, subject)
    else:
        sentences.append(
            "The model was fitted on all the data, and no held-out score was measured."
        )
    searches = find_searches(list(comparison.pipelines.values()))
    libraries = "scikit-learn (Pedregosa et al., 2011)"
    if any(getattr(search, "generations", None) != 0 for search in searches):
        libraries = f"DEAP (Fortin et al., 2012) and {libraries}"
    sentences.append(
        f"The analysis used evofeat {__version__} with {libraries}, and the seed {comparison.seed}."
    )
    return re.sub(r"\s+", " ", " ".join(sentences))


def list_references(text: str) -> list[str]:
    """Return the references that `text` cites, in alphabetical order."""
    return sorted(reference for citation, reference in _REFERENCES.items() if citation in text)


def _describe_data(comparison: Comparison, subject: Subject) -> str:
    examples = comparison.examples
    data = f"{len(examples):,} {subject.unit}s"
    if "group" in examples:
        data += f" of {examples['group'].nunique():,} {subject.group_noun}s"
    kind = (
        f"{examples['true'].nunique():,} classes" if comparison.is_classification else "continuous"
    )
    return f"We predicted '{subject.target}' ({kind}) from {data} in {subject.name}."


def _describe_pipelines(comparison: Comparison) -> Iterator[str]:
    others = [name for names in comparison.other_baselines.values() for name in names]
    baselines = {*comparison.baselines.values(), *others}
    models: dict[str, BaseEstimator] = dict(
        sorted(comparison.pipelines.items(), key=lambda item: item[0] in baselines)
    )
    if comparison.refit is not None and comparison.final is not None:
        models[comparison.refit] = comparison.final  # It has resolved its sample rate.
    first_predictor = ""
    for name, model in models.items():
        steps = describe_pipeline(model, comparison.positive is not None, len(comparison.examples))
        if steps[-1] == first_predictor:
            steps[-1] = f"the same final model as '{next(iter(models))}'"
        first_predictor = first_predictor or steps[-1]
        role = "baseline" if name in baselines else "method"
        yield f"The {role} '{name}' used {'; then '.join(steps)}."


def _describe_protocol(comparison: Comparison, subject: Subject) -> Iterator[str]:
    protocol, noun = comparison.protocol, subject.group_noun
    yield (
        f"All pipelines were evaluated on the same splits ({protocol.describe(noun)}), with every "
        "search, selection and fit restricted to the training data of each split."
    )
    if "group" in comparison.examples and not protocol.disjoint:
        yield f"Training and test data shared {noun}s."
    if (level := comparison.by_group) is not None:
        values = "decision values" if comparison.is_classification else "predictions"
        yield f"Each {noun} counted once, with the mean of the {values} for its {subject.unit}s."
        yield describe_mixed_groups(level, subject)
    score = "the unweighted average recall (UAR)"
    if not comparison.is_classification:
        score = "R², reported with the concordance correlation (Lin, 1989)"
    pooling = ", pooled over the test folds" * (len(protocol.folds) > protocol.repeats)
    averaging = ", averaged over the repeats" * (protocol.repeats > 1)
    yield f"The primary score was {score}{pooling}{averaging}."
    if comparison.positive is not None:
        yield f"Sensitivity refers to the class '{comparison.positive}'."


def _describe_statistics(comparison: Comparison, subject: Subject) -> Iterator[str]:
    level, method = get_primary_level(comparison), choose_primary_method(comparison)
    units = f"{subject.group_noun if 'group' in comparison.examples else subject.unit}s"
    if level.intervals.loc[method, "low"].notna().any():
        form = "Wilson intervals at the effective sample size"
        if not comparison.is_classification:
            form = "t intervals on a variance-stabilising scale"
        inflation = (
            f", multiplied by {CROSS_VALIDATION_VARIANCE_FACTOR:g} for the dependence between folds"
        ) * (comparison.protocol.name != "test-set")
        yield (
            f"The 95% confidence intervals ({form}) and the one-sided test against chance used "
            f"the variance from a bootstrap over {units}{inflation}."
        )
        if comparison.baselines:
            yield (
                "Differences from a baseline have expanded percentile intervals (Hesterberg, 2015) "
                f"from a paired bootstrap over {units}{', widened likewise' * bool(inflation)}."
            )
    if len(comparison.covariates.columns):
        names = ", ".join(comparison.covariates.columns)
        yield f"Each possible confound ({names}) was scored alone on the same splits."
    if comparison.importance:
        yield (
            "Feature groups were assessed by replacing their values in held-out recordings with "
            "those of random training recordings."
        )
