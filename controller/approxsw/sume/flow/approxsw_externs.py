"""ApproxSW's entries for the flow's registry of externs, bin/extern_data.py."""

EXTERNS = {
    kind: {
        "hdl_template_file": "externs/" + kind + "/hdl/EXTERN_" + kind + "_template.v",
        "replacements": {"@EXTERN_NAME@": "extern_name", "@MODULE_NAME@": "module_name"},
    }
    for kind in ("fetch_and_or", "row_add", "running_max")
}
