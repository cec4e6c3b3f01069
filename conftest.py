"""Tests that are known to fail. Each is strict, so it must leave this list once it passes."""

import pytest

#: For each reason, the failing tests' names with their failing cases.
KNOWN_FAILURES = {
    "A saved fit opens only if the classes of its distributions are imported already.": {
        "test_every_file_opens_whole": "v1/difference v1/ratio",
        "test_each_kind_of_distribution_opens_with_nothing_else_imported": "Difference Ratio",
    },
    "A parameter that varies by a column is ignored, or crashes.": {
        "test_a_varying_likelihood_is_the_sum_over_its_halves": """
            belief-updating:prior_weight belief-updating:evidence_weight belief-updating:bias
            belief-updating:noise categories:theta causal-inference:first_noise
            causal-inference:second_noise causal-inference:bias causal-inference:p_common
            causal-inference:prior_sd causal-learning:noise concept-learning:rules
            concept-learning:interval_size concept-learning:noise cue-combination:first_noise
            cue-combination:second_noise duration:theta gcm:c gcm:attention gcm:bias gcm:scaling
            inverse-planning:rationality inverse-planning:noise magnitude-estimation:prior_mean
            magnitude-estimation:prior_sd magnitude-estimation:noise
            magnitude-estimation:response_noise mean:mu mean:sigma probability-tracking:change_rate
            probability-tracking:noise proportion:theta prototype:c prototype:attention
            prototype:bias psychometric:lapse psychometric:guess rate:rate
            concept-learning-graded:size_weight concept-learning-graded:noise
            causal-learning-power:noise cue-combination-free:first_noise
            cue-combination-free:second_noise gcm-probit:c gcm-probit:attention gcm-probit:criterion
            gcm-probit:noise probability-tracking-least-squares:forgetting
            probability-tracking-least-squares:pseudocount probability-tracking-least-squares:noise
            psychometric-weibull:lapse psychometric-weibull:guess tracking-counting:pseudocount
            tracking-counting:noise tracking-forgetting:forgetting tracking-forgetting:pseudocount
            tracking-forgetting:noise tracking-delta:learning_rate tracking-delta:noise
        """,
        "test_a_varying_fit_is_that_of_separate_fits": """
            belief-updating:prior_weight belief-updating:evidence_weight belief-updating:bias
            belief-updating:noise categories:theta causal-inference:first_noise
            causal-inference:second_noise causal-inference:bias causal-inference:p_common
            causal-inference:prior_sd causal-learning:noise concept-learning:rules
            concept-learning:interval_size concept-learning:noise cue-combination:first_noise
            cue-combination:second_noise duration:theta gcm:c gcm:attention gcm:bias gcm:scaling
            inverse-planning:rationality inverse-planning:noise magnitude-estimation:prior_mean
            magnitude-estimation:prior_sd magnitude-estimation:noise
            magnitude-estimation:response_noise mean:mu mean:sigma probability-tracking:change_rate
            probability-tracking:noise proportion:theta prototype:c prototype:attention
            prototype:bias psychometric:lapse psychometric:guess rate:rate
            concept-learning-graded:size_weight concept-learning-graded:noise
            causal-learning-power:noise cue-combination-free:first_noise
            cue-combination-free:second_noise gcm-probit:c gcm-probit:attention gcm-probit:criterion
            gcm-probit:noise probability-tracking-least-squares:forgetting
            probability-tracking-least-squares:pseudocount probability-tracking-least-squares:noise
            psychometric-weibull:lapse psychometric-weibull:guess tracking-counting:pseudocount
            tracking-counting:noise tracking-forgetting:forgetting tracking-forgetting:pseudocount
            tracking-forgetting:noise tracking-delta:learning_rate tracking-delta:noise
        """,
        "test_varying_shares_name_their_parts": "categories:theta gcm:attention gcm:bias",
        "test_a_joint_prior_cannot_vary": "mu sigma",
        "test_each_cue_is_simulated_from_its_own_value": """
            categories:theta duration:theta gcm:attention inverse-planning:rationality mean:mu
            proportion:theta tracking-delta:learning_rate
        """,
        "test_each_cue_has_the_predictive_of_its_separate_fit": """
            categories:theta duration:theta gcm:attention inverse-planning:rationality mean:mu
            proportion:theta tracking-delta:learning_rate
        """,
        "test_a_check_replicates_each_cue_from_its_own_value": """
            categories:theta duration:theta mean:mu proportion:theta tracking-delta:learning_rate
        """,
        "test_a_varying_fit_is_saved_and_updated": """
            categories:theta duration:theta gcm:attention inverse-planning:rationality mean:mu
            proportion:theta tracking-delta:learning_rate
        """,
    },
    "A built-in likelihood does not call the hooks of a subclass.": {
        "test_a_subclass_is_fitted_by_its_own_response": """
            belief-updating:prior_weight categories:theta causal-learning:weight
            concept-learning:rules duration:theta gcm:c inverse-planning:rationality
            magnitude-estimation:prior_mean mean:mu probability-tracking:change_rate
            proportion:theta prototype:c rate:rate mean:sigma
        """,
        "test_a_subclass_is_fitted_by_its_own_log_likelihood": """
            belief-updating:prior_weight categories:theta causal-learning:weight
            concept-learning:rules duration:theta inverse-planning:rationality
            magnitude-estimation:prior_mean mean:mu probability-tracking:change_rate
            proportion:theta rate:rate
        """,
        "test_a_subclass_is_fitted_to_what_it_prepares": """
            magnitude-estimation:prior_mean mean:mu rate:rate
        """,
        "test_prepare_is_called_even_where_the_response_has_no_stimulus": """
            categories:theta duration:theta proportion:theta
        """,
        "test_censoring_counts_under_a_response_of_another_family": "",
    },
    "The model of a fit cannot be used again once a parameter has varied by a column.": {
        "test_it_fits_again": """
            own-same own-other own-one psychometric-same psychometric-other psychometric-one
            magnitude-estimation-same magnitude-estimation-other magnitude-estimation-one
            cue-combination-same cue-combination-other cue-combination-one
        """,
        "test_it_simulates": """
            own-same own-other own-one psychometric-same psychometric-other psychometric-one
            magnitude-estimation-same magnitude-estimation-other magnitude-estimation-one
            cue-combination-same cue-combination-other cue-combination-one
        """,
        "test_it_has_a_prior_predictive": """
            own-same own-other own-one psychometric-same psychometric-other psychometric-one
            magnitude-estimation-same magnitude-estimation-other magnitude-estimation-one
            cue-combination-same cue-combination-other cue-combination-one
        """,
        "test_it_predicts_when_every_parameter_is_fixed": """
            own-same own-other psychometric-same psychometric-other magnitude-estimation-same
            magnitude-estimation-other cue-combination-same cue-combination-other
        """,
        "test_it_is_recovered": "own psychometric magnitude-estimation cue-combination",
        "test_it_fits_row_by_row": "own psychometric magnitude-estimation cue-combination",
        "test_a_third_fit_saved_and_updated_keeps_the_first_prior": "",
        "test_the_model_of_a_saved_fit_fits_again": "",
        "test_using_the_model_again_leaves_the_first_fit_as_it_was": "",
    },
    "A row-by-row fit of GCM crashes while a category has no exemplar yet.": {
        "test_it_fits_row_by_row": "gcm",
    },
}


def pytest_collection_modifyitems(items):
    reasons = {
        f"{test}[{case}]" if case else test: reason
        for reason, tests in KNOWN_FAILURES.items()
        for test, cases in tests.items()
        for case in cases.split() or [""]
    }
    for item in items:
        if item.name in reasons:
            item.add_marker(pytest.mark.xfail(reason=reasons[item.name], strict=True))
