/* A server with a planted leak, which docs/leaks.md finds. Each session listens for shutdown, and
 * one that times out forgets to stop. */
#include <stdio.h>
#include <stdlib.h>
#include <tenure.h>

enum { SESSIONS = 20000, PAGES = 64, PAGE_BYTES = 4096, BUFFER_BYTES = 1024 };

typedef struct Session {
    char *buffer;
} Session;

typedef struct Listener {
    struct Listener *next;
    Session *session;
} Listener;

typedef struct Server {
    char **pages;
    Listener *on_shutdown;
} Server;

static tn_thread *self;
static tn_type session_type, listener_type, bytes_type;
static Server *server;

static void start_server(tn_heap *heap) {
    session_type = TN_DEFINE(heap, Session, buffer);
    listener_type = TN_DEFINE(heap, Listener, next, session);
    bytes_type = tn_define_array(heap, TN_DEFINE(heap, char));
    TN_ADD_ROOT(heap, server);
    server = tn_new(self, TN_DEFINE(heap, Server, pages, on_shutdown));
    tn_type pages_type = tn_define_array(heap, tn_reference_type(heap));
    tn_store(self, &server->pages, tn_new_array(self, pages_type, PAGES));
    for (int i = 0; i < PAGES; i++)
        tn_store(self, &server->pages[i], tn_new_array(self, bytes_type, PAGE_BYTES));
}

static void start_listening(Session *session) {
    Listener *listener = tn_new(self, listener_type);
    tn_init(&listener->session, session);
    tn_init(&listener->next, server->on_shutdown);
    tn_store(self, &server->on_shutdown, listener);
}

static void stop_listening(const Session *session) {
    Listener **link = &server->on_shutdown;
    while ((*link)->session != session) link = &(*link)->next;
    tn_store(self, link, (*link)->next);
}

static void serve(int number) {
    Session *session = tn_new(self, session_type);
    tn_store(self, &session->buffer, tn_new_array(self, bytes_type, BUFFER_BYTES));
    start_listening(session);
    bool timed_out = number % 4 == 0;
    if (timed_out) return;
    (void)snprintf(session->buffer, BUFFER_BYTES, "%s", server->pages[number % PAGES]);
    stop_listening(session);
}

int main(void) {
    tn_heap *heap = tn_heap_create(NULL);
    if (!heap) return EXIT_FAILURE;
    self = tn_attach(heap);
    start_server(heap);
    for (int number = 0; number < SESSIONS; number++) serve(number);
    printf("Served %d sessions.\n", SESSIONS);
    tn_detach(self);
    return EXIT_SUCCESS;
}
