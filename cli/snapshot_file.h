/* The tables of a .heapsnapshot file, as they are written. Memory follows what the file holds,
 * never what it claims to. Each column has as many rows as the header says, but its values are
 * unchecked.
 */
#ifndef TENURE_CLI_SNAPSHOT_FILE_H
#define TENURE_CLI_SNAPSHOT_FILE_H

#include "names.h"
#include "text.h"

enum { NODE_KIND, NODE_NAME, NODE_ID, NODE_SIZE, NODE_EDGES, MOST_COLUMNS };
enum { EDGE_KIND, EDGE_LABEL, EDGE_TARGET };

typedef struct file_table {
    uint64_t rows;
    size_t width;    /* numbers in a row, with those that are of no use here */
    name_list kinds; /* what V8 calls the types of nodes or of edges */
    column columns[MOST_COLUMNS];
} file_table;

typedef struct snapshot_file {
    const char *path;
    file_table nodes, edges;
    name_list strings;
} snapshot_file;

snapshot_file snapshot_file_read(const char *path);
void snapshot_file_free(snapshot_file *file);

_Noreturn void fail_damaged(const snapshot_file *file, const char *format, ...) PRINTF_LIKE(2);

#endif
