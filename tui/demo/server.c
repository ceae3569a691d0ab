/* The program that `./quickstart demo` watches: a little shop, with its own customers and with
 * problems to find.
 *
 *   a hot path       search_catalog compares the query with every product
 *   slow I/O         fetch_stock waits for a slow warehouse
 *   a contended lock write_ledger flushes while it holds the lock that every order needs
 *   a leak           remember_session never forgets
 *   a pile-up        each receipt gets a thread, and all of those queue for one mail server
 *   a spike          rebuild_index runs every 12 seconds
 */
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>

/* Keeps a function in the profile under its own name. */
#if __has_attribute(noipa)
#define STEP __attribute__((noipa)) static
#else
#define STEP __attribute__((noinline)) static
#endif

enum {
    WORKERS = 4,
    PRODUCTS = 6000,
    NAME_BYTES = 24,
    HTML_BYTES = 48 << 10,
    SESSION_BYTES = 12 << 10,
    MAX_SESSIONS = 20000, /* The demo may be left running. */
    MAX_RECEIPTS = 24,
    INDEX_ENTRIES = 1500000,
};

struct session {
    struct session *next;
    char cart[SESSION_BYTES];
};

static char catalog[PRODUCTS][NAME_BYTES];
static int requests[2];
static sem_t requests_waiting;
static pthread_mutex_t ledger_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t mail_lock = PTHREAD_MUTEX_INITIALIZER;
static struct session *_Atomic sessions;
static atomic_int served, session_count, receipts_pending;
static atomic_uint results; /* Keeps the compiler from dropping the work. */

static void pause_ms(long milliseconds) {
    nanosleep(&(struct timespec){milliseconds / 1000, milliseconds % 1000 * 1000000}, NULL);
}

static void *need(void *block) {
    if (!block) {
        perror("demo-server");
        exit(1);
    }
    return block;
}

static void start_thread(const char *name, void *(*body)(void *), long argument) {
    pthread_t thread;
    if (pthread_create(&thread, NULL, body, (void *)argument) != 0)
        return;
    pthread_setname_np(thread, name);
    pthread_detach(thread);
}

static void make_name(char name[NAME_BYTES], unsigned seed) {
    for (int i = 0; i < NAME_BYTES - 1; i++)
        name[i] = (char)('a' + rand_r(&seed) % 26);
    name[NAME_BYTES - 1] = '\0';
}

STEP unsigned edit_distance(const char *a, const char *b) {
    unsigned row[NAME_BYTES];
    for (unsigned k = 0; k < NAME_BYTES; k++)
        row[k] = k;
    for (unsigned i = 1; i < NAME_BYTES; i++) {
        unsigned diagonal = row[0]++;
        for (unsigned k = 1; k < NAME_BYTES; k++) {
            unsigned replace = diagonal + (a[i - 1] != b[k - 1]);
            unsigned shift = (row[k] < row[k - 1] ? row[k] : row[k - 1]) + 1;
            diagonal = row[k];
            row[k] = replace < shift ? replace : shift;
        }
    }
    return row[NAME_BYTES - 1];
}

STEP void search_catalog(unsigned request) {
    char query[NAME_BYTES];
    make_name(query, request);
    for (int i = 0; i < PRODUCTS; i++)
        results += edit_distance(query, catalog[i]) < NAME_BYTES / 2;
}

STEP void fill_template(char *page, unsigned request) {
    for (size_t used = 0; used < HTML_BYTES - 100; request++)
        used += (size_t)snprintf(page + used, 100, "<li>%s costs %.2f</li>",
                                 catalog[request % PRODUCTS], request % 9999 / 100.0);
}

STEP void compress_page(const char *page) {
    unsigned hash = 0;
    for (int pass = 0; pass < 16; pass++)
        for (int i = 0; i < HTML_BYTES; i++)
            hash = (hash ^ (unsigned char)page[i]) * 16777619;
    results += hash;
}

STEP void render_page(unsigned request) {
    char *page = need(calloc(1, HTML_BYTES));
    fill_template(page, request);
    compress_page(page);
    free(page);
}

STEP void remember_session(void) {
    if (session_count++ >= MAX_SESSIONS)
        return;
    struct session *session = need(malloc(sizeof *session));
    memset(session->cart, ' ', sizeof session->cart);
    session->next = atomic_exchange(&sessions, session);
}

STEP void fetch_stock(int warehouse) {
    char answer;
    if (write(warehouse, "?", 1) == 1 && read(warehouse, &answer, 1) == 1)
        results++;
}

STEP void flush_ledger(void) {
    pause_ms(35);
}

STEP void write_ledger(void) {
    pthread_mutex_lock(&ledger_lock);
    flush_ledger();
    pthread_mutex_unlock(&ledger_lock);
}

STEP void talk_to_mail_server(void) {
    pause_ms(1500);
}

STEP void *send_receipt(void *unused) {
    pthread_mutex_lock(&mail_lock);
    talk_to_mail_server();
    pthread_mutex_unlock(&mail_lock);
    receipts_pending--;
    return NULL;
}

STEP void queue_receipt(void) {
    if (receipts_pending >= MAX_RECEIPTS)
        return;
    receipts_pending++;
    start_thread("receipt", send_receipt, 0);
}

STEP void handle_search(unsigned request) {
    search_catalog(request);
    render_page(request);
    remember_session();
}

STEP void handle_order(unsigned request, int warehouse) {
    fetch_stock(warehouse);
    write_ledger();
    render_page(request);
    if (request % 17 == 0)
        queue_receipt();
}

STEP void *run_warehouse(void *line) {
    int fd = (int)(long)line;
    for (char question; read(fd, &question, 1) == 1;) {
        pause_ms(40);
        if (write(fd, "!", 1) != 1)
            break;
    }
    return NULL;
}

static int take_request(unsigned *request) {
    while (sem_wait(&requests_waiting) != 0) {
    }
    return read(requests[0], request, sizeof *request) == sizeof *request;
}

STEP void *run_worker(void *line) {
    for (unsigned request; take_request(&request); served++)
        if (request % 4 == 0)
            handle_order(request, (int)(long)line);
        else
            handle_search(request);
    return NULL;
}

/* They come in waves, so that the charts have something to show. */
STEP void *run_customers(void *unused) {
    for (unsigned seed = 1, visit = 0;; visit++) {
        unsigned request = (unsigned)rand_r(&seed);
        if (write(requests[1], &request, sizeof request) != sizeof request)
            return NULL;
        sem_post(&requests_waiting);
        pause_ms(10 + labs((long)(visit % 500) - 250) / 20);
    }
}

STEP int compare_entries(const void *a, const void *b) {
    return strcmp(catalog[*(const unsigned *)a], catalog[*(const unsigned *)b]);
}

STEP void rebuild_index(void) {
    unsigned *index = need(malloc(INDEX_ENTRIES * sizeof *index)), seed = 1;
    for (int i = 0; i < INDEX_ENTRIES; i++)
        index[i] = (unsigned)rand_r(&seed) % PRODUCTS;
    qsort(index, INDEX_ENTRIES, sizeof *index, compare_entries);
    results += index[0];
    free(index);
}

STEP void *run_indexer(void *unused) {
    for (pause_ms(5000);; pause_ms(12000))
        rebuild_index();
    return NULL;
}

static void start_worker(int number) {
    int line[2];
    char name[24];
    if (socketpair(AF_UNIX, SOCK_STREAM, 0, line) != 0)
        need(NULL);
    snprintf(name, sizeof name, "worker-%d", number);
    start_thread(name, run_worker, line[0]);
    start_thread("warehouse", run_warehouse, line[1]);
}

int main(void) {
    for (unsigned i = 0; i < PRODUCTS; i++)
        make_name(catalog[i], i);
    if (pipe(requests) != 0 || sem_init(&requests_waiting, 0, 0) != 0)
        need(NULL);
    for (int i = 1; i <= WORKERS; i++)
        start_worker(i);
    start_thread("customers", run_customers, 0);
    start_thread("indexer", run_indexer, 0);
    setvbuf(stdout, NULL, _IOLBF, 0);
    puts("the shop is open");
    for (;;) {
        pause_ms(2000);
        printf("served %d requests; %d receipts wait to be sent\n", served, receipts_pending);
    }
}
