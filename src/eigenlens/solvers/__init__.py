"""The mathematics of each route, written against `Source.fold`, and the planner that picks among them."""
