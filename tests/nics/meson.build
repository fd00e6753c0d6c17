# The stage itself is run.sh, which is too slow for a suite.
shared_module('reset', files('reset.c'), name_prefix: '', dependencies: threads)
