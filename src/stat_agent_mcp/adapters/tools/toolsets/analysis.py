"""The `analysis` toolset: the jobs that take more than one test."""

from stat_agent_mcp.adapters.tools.tool import Tool
from stat_agent_mcp.use_cases.analyze_experiment import AnalyzeExperimentRequest, ExperimentResult
from stat_agent_mcp.use_cases.fit_model import FitModelRequest, FittedModel
from stat_agent_mcp.use_cases.get_help import Help, HelpRequest
from stat_agent_mcp.use_cases.plan_experiment import ExperimentPlan, PlanRequest
from stat_agent_mcp.use_cases.plot import PlotRequest, PlotResult

TOOLS: list[Tool] = [
    Tool(
        name="analyze_experiment",
        title="Read out an experiment",
        description="Compare each treatment with control on several metrics at once: means, "
        "proportions or ratios, with lifts, intervals, a correction for multiple comparisons and a "
        "check of the split. Prefer it to repeated run_test calls for an A/B test. Pass "
        "unit_column when a user has several rows. Relay its summary, warnings and not_tested.",
        request=AnalyzeExperimentRequest,
        result=ExperimentResult,
    ),
    Tool(
        name="plan_experiment",
        title="Plan an experiment",
        description="Work out the sample size, the power or the smallest detectable effect of a "
        "two-arm experiment, from the other two. Give standard_deviation or baseline, or a table "
        "and outcome_column to take it from. Use it before an experiment, not to explain a result.",
        request=PlanRequest,
        result=ExperimentPlan,
        needs_rows=False,
    ),
    Tool(
        name="fit_model",
        title="Fit a regression model",
        description="Estimate how an outcome varies with several columns, each given the others: "
        "ols for amounts, logit or probit for yes/no, poisson or negative_binomial for counts, "
        "iv_2sls with instruments, mixed for a random intercept. Pass cluster_column when a user "
        "has several rows. Relay its summary and warnings; a coefficient alone shows no cause.",
        request=FitModelRequest,
        result=FittedModel,
    ),
    Tool(
        name="plot",
        title="Draw a chart",
        description="Draw a histogram, box plot, means with intervals, scatter or trend from every "
        "row. Returns an image and the plotted numbers: quote those, never a reading of the "
        "picture, and relay the warnings. A chart is not a test.",
        request=PlotRequest,
        result=PlotResult,
    ),
    Tool(
        name="get_help",
        runs_in="server",
        title="Get help",
        description="Say when a test, model or tool fits, what it assumes, and how to call it. "
        "Without a topic, list them all.",
        request=HelpRequest,
        result=Help,
    ),
]
