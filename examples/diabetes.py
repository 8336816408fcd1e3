"""Fit the diabetes table that scikit-learn ships, and test the formula on rows it has not seen."""

from sklearn.datasets import load_diabetes
from sklearn.metrics import root_mean_squared_error
from sklearn.model_selection import train_test_split

from graftwork import SymbolicRegressor

X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
X, X_test, y, y_test = train_test_split(X, y, random_state=0)

model = SymbolicRegressor(random_state=0).fit(X, y)

print(f"progression = {model.formula_}")
print(model.verdict_)
print(f"Expected R2 {model.cv_score_:.2f} +- {model.cv_score_std_:.2f}")
error = root_mean_squared_error(y_test, model.predict(X_test))
print(f"On {len(y_test)} held-out rows: R2 {model.score(X_test, y_test):.2f}, RMSE {error:.1f}")
