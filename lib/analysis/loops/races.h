/* Which threads of a kernel or a team may add to the same adjoint, because they load the same
 * value. */
#pragma once

#include "analysis/activity/activity.h"

/* Maps the address of each load of which something is known to a value of ad.load's `sharing`. On
 * the host that is every address that the threads of a team may share. */
Map find_sharing(const Program *p);
