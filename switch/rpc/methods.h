/*
 * The control methods (docs/control.md) that every running fabric has, whether a client calls them
 * or a script. They run on the control thread.
 */
#pragma once

#include "control/rpc/dispatch.h"
#include "switch/running/running.h"

bool methods_add(struct rpc_dispatcher *dispatcher, struct running *running, struct error *err);
