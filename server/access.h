/* Who may call which method. Tokens are asked of every client that is not on an ipc:// socket. */
#pragma once

#include "server/call.h"

/* Reads the files that the settings name, and checks the listeners' addresses, as a start would. */
Status access_check_settings(const Settings *settings, Error *error);

/* *opened stays NULL if the settings name no tokens. The other functions take that. */
Status access_open(const Settings *settings, Access **opened, Error *error);
void access_close(Access *access);

/* Keeps taking up changes to the file of tokens. After access_close, the loop must take one more turn. */
Status access_watch(Access *access, uv_loop_t *loop, Error *error);

/* On the loop's thread. A refusal is in call->error. */
Status access_admit(Call *call);
/* The caller is the owner of this private daemon. It could write the cache's files itself, so its word for a
 * chunk's digest is taken, and each may read the other's files. */
bool access_is_local(const Call *call);
