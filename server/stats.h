/* The daemon's counters, for the method "stats" and for /metrics. */
#pragma once

#include "server/server.h"

/* What the loop's thread knows. */
StatsReply stats_gather(Server *server);
/* What takes the disk to find out. */
Status stats_add_store(Store *store, StatsReply *reply, Error *error);
