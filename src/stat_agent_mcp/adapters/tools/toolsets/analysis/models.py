"""Fitting a regression model."""

from stat_agent_mcp.adapters.tools.tool import AnyTool, Command, Tool
from stat_agent_mcp.domain.procedures.base import Guide
from stat_agent_mcp.domain.regression.specification import as_first_released
from stat_agent_mcp.presentation.document import Document, notes, result_document
from stat_agent_mcp.presentation.figures import assumed, grid, label, picked, success
from stat_agent_mcp.use_cases.fit_model import FitModelRequest, FittedModel

_FIT = ("n_observations", "n_clusters", "log_likelihood", "aic", "residual_standard_error")
_EXPLAINED = ("r_squared", "adjusted_r_squared", "within_r_squared", "pseudo_r_squared")
_PARTICULAR = ("dispersion", "theta", "cragg_donald_f")


def _model(request: FitModelRequest, result: FittedModel) -> Document:
    references = ", ".join(f"{x.column}={label(x.value)}" for x in result.reference_levels)
    dropped = ", ".join(result.dropped_terms)
    return result_document(
        f"{result.model_name}: {result.outcome_column}",
        result.summary,
        *grid("Coefficients", result.coefficients),
        *grid("Fit", [picked(result, *_FIT, *_EXPLAINED, *_PARTICULAR)]),
        *grid("Tests of the whole model", [result.joint_test, result.overidentification]),
        *grid("First stage", result.first_stage or []),
        *grid("Random intercept", [result.random_intercept]),
        *grid("Fixed effects", result.fixed_effects),
        *notes(
            references and f"Compared with: {references}.",
            f"Standard errors: {result.standard_errors}.",
            success(result.success_value),
            dropped and f"Dropped terms: {dropped}.",
            *assumed(result.assumptions),
        ),
    )


TOOLS: list[AnyTool] = [
    Tool(
        name="fit_model",
        title="Fit a regression model",
        description="Estimate how an outcome varies with several columns, each given the others: "
        "ols for amounts, logit or probit for yes/no, poisson or negative_binomial for counts, "
        "iv_2sls with instruments, mixed for a random intercept. Pass cluster_column when a user "
        "has several rows. Relay its summary and warnings; a coefficient alone shows no cause.",
        request=FitModelRequest,
        result=FittedModel,
        document=_model,
        script="fit_model",
        receipt_request=as_first_released,
        command=Command("model", "Fit a regression model."),
        guide=Guide(
            name="Fit a regression model",
            question="How does an outcome vary with some columns, each with the others held fixed?",
            when_not="To compare the arms of a randomised experiment, use analyze_experiment.",
            assumptions=("Each model has its own: ask for help on its name.",),
            method="The model named by model, with an interval for every coefficient.",
            example={
                "table": "trial",
                "model": "ols",
                "outcome_column": "spend",
                "predictors": ["age", "arm"],
            },
        ),
    )
]
