"""The notebook stepper: snapshots of one run, and the page that shows them with the state panel's own script."""
