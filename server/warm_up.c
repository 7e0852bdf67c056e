#include "server/warm_up.h"

#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { MOST_PIECES = 3, PIECE_SIZE = WARM_HEAP_SIZE / MOST_PIECES - (64 << 10) };

/* An older kernel refuses, and each page then comes when it is touched. */
static void map_pages(const char *start, size_t size, bool to_write)
{
#ifdef MADV_POPULATE_WRITE
    size_t before = (uintptr_t)start % (size_t)sysconf(_SC_PAGESIZE);
    madvise((char *)start - before, before + size, to_write ? MADV_POPULATE_WRITE : MADV_POPULATE_READ);
#else
    (void)start, (void)size, (void)to_write;
#endif
}

/* Fresh pages cost a small job more than its passes do. The pieces are too small for malloc to map apart. */
static void map_heap(int piece_count)
{
    char *pieces[MOST_PIECES];
    for (int i = 0; i < piece_count; i++)
        if ((pieces[i] = malloc(PIECE_SIZE)))
            map_pages(pieces[i], PIECE_SIZE, true);
    for (int i = 0; i < piece_count; i++)
        free(pieces[i]);
}

/* The program itself has no name. Other libraries would take more memory than they save time. */
static int map_program(struct dl_phdr_info *object, size_t size, void *unused)
{
    (void)size, (void)unused;
    if (*object->dlpi_name && !strstr(object->dlpi_name, "/libsqlite3.") &&
        !strstr(object->dlpi_name, "/libzstd."))
        return 0;
    const char *headers = (const char *)object->dlpi_phdr;
    for (const ElfW(Phdr) *part = object->dlpi_phdr; part < object->dlpi_phdr + object->dlpi_phnum; part++)
        if (part->p_type == PT_LOAD && !(part->p_flags & PF_W))
            map_pages(headers + (object->dlpi_addr + part->p_vaddr - (uintptr_t)headers), part->p_memsz,
                      false);
    return 0;
}

static void warm_worker(void *unused)
{
    (void)unused;
    map_heap(MOST_PIECES);
}

static void warm_writer(void *unused)
{
    (void)unused;
    map_heap(1);
    dl_iterate_phdr(map_program, NULL);
}

static void rehearse(void *store)
{
    store_rehearse(store);
    map_heap(MOST_PIECES);
}

static void do_nothing(void *unused)
{
    (void)unused;
}

static void start(Pool *pool, Task *task, void (*run)(void *), void *user)
{
    *task = (Task){.run = run, .done = do_nothing, .user = user};
    pool_submit(pool, task);
}

void warm_up_threads(WarmUp *warm_up, Pool *workers, Pool *writers)
{
    start(workers, &warm_up->worker, warm_worker, NULL);
    start(writers, &warm_up->writer, warm_writer, NULL);
}

void warm_up_store(WarmUp *warm_up, Pool *pool, Store *store)
{
    start(pool, &warm_up->store, rehearse, store);
}
