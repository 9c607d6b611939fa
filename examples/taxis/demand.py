import pandas as pd

demand = pd.read_csv("demand.csv")
by_hour = demand.set_index(["hour", "zone"])["count"].unstack(fill_value=0)
print(by_hour.reset_index().to_csv(index=False), end="")
