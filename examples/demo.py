"""Relief and mRMR vote, and UBayFS decides, on scikit-learn's breast cancer data."""

from sklearn.datasets import load_breast_cancer
from sklearn.model_selection import train_test_split

from fsteps import all_numeric_predictors, cannot_link, recipe

train, test = train_test_split(load_breast_cancer(as_frame=True).frame, random_state=0)

prepped = (
    recipe("target ~ .", train)
    .step_normalize(all_numeric_predictors())
    .step_select_relief(top_p=8, drop=False)
    .step_select_mrmr(top_p=8, drop=False)
    .step_select_ubayfs(
        top_p=5, constraints=[cannot_link("worst radius", "worst perimeter", "worst area")]
    )
    .prep()
)

print(prepped)
for step in ("select_relief", "select_mrmr", "select_ubayfs"):
    print(f"\n{step}: the best 8 of 30")
    print(prepped.tidy(step).drop(columns=["note", "id"]).head(8).round(3).to_string(index=False))
print("\nHeld-out rows, baked without their outcome")
print(prepped.bake(test.drop(columns="target")).head().round(2).to_string())
