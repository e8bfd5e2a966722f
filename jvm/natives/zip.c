/* java.util.zip's compression and checksums, on zlib. Java has checked the bounds, holds a lock on
 * the stream, and keeps its z_stream's address as a long. */
#include "natives/io.h"

#include <zlib.h>

/* Bytes in an array or a direct buffer. Good until the next safepoint, unless it is pinned. */
typedef struct Span {
    Array *array;
    Bytef *start;
    uInt length;
} Span;

/* Both take three slots: an array, an offset and a length, or else an address and a length. */
static Span in_array(const Value *slots) {
    return (Span){slots[0].array, ELEMENTS(Bytef, slots[0].array) + slots[1].integer,
                  (uInt)slots[2].integer};
}

static Span in_buffer(const Value *slots) {
    return (Span){NULL, pointer_in(slots[0]), (uInt)slots[2].integer};
}

static void for_arrays(Thread *t, void (*act)(tn_thread *, const void *), Span first, Span second) {
    if (first.array) act(t->gc, first.array);
    if (second.array) act(t->gc, second.array);
}

/* Deflating this much takes about 200 µs, at 40 MB/s. A pause is not kept waiting for more. */
#define BRIEF_WORK (8 * KIB)

/* Runs a statement that works through so many bytes of two spans. */
#define WORK_ON(t, bytes, first, second, statement) \
    do {                                            \
        if ((bytes) <= BRIEF_WORK) {                \
            statement;                              \
            break;                                  \
        }                                           \
        for_arrays(t, tn_pin, first, second);       \
        TN_BLOCKING((t)->gc, statement);            \
        for_arrays(t, tn_unpin, first, second);     \
    } while (0)

/* ---- Checksums ---- */

typedef uLong Checksum(uLong sum, const Bytef *start, uInt length);

static Value add_span(Thread *t, Checksum *checksum, Value before, Span span) {
    uLong sum = (uint32_t)before.integer;
    WORK_ON(t, span.length, span, (Span){0}, sum = checksum(sum, span.start, span.length));
    return of_integer((int32_t)sum);
}

#define CHECKSUM(class, checksum, array_name, buffer_name)                                        \
    NATIVE(class, update) {                                                                       \
        return add_span(t, checksum, args[0], (Span){NULL, &(Bytef){(Bytef)args[1].integer}, 1}); \
    }                                                                                             \
    NATIVE(class, array_name) { return add_span(t, checksum, args[0], in_array(&args[1])); }      \
    NATIVE(class, buffer_name) {                                                                  \
        Bytef *start = (Bytef *)pointer_in(args[1]) + args[3].integer;                            \
        return add_span(t, checksum, args[0], (Span){NULL, start, (uInt)args[4].integer});        \
    }
CHECKSUM(CRC32, crc32, updateBytes0, updateByteBuffer0)
CHECKSUM(Adler32, adler32, updateBytes, updateByteBuffer)

/* ---- Streams ---- */

static _Noreturn void throw_with(Thread *t, const char *class, const char *message) {
    if (message) throw_new(t, class, "%s", message);
    throw_new(t, class, NULL);
}

static _Noreturn void throw_failure(Thread *t, int status, const char *message) {
    if (status == Z_MEM_ERROR) throw_with(t, "OutOfMemoryError", NULL);
    throw_with(t, "InternalError", message);
}

static z_stream *new_stream(Thread *t) {
    z_stream *stream = calloc(1, sizeof *stream);
    if (!stream) throw_failure(t, Z_MEM_ERROR, NULL);
    return stream;
}

static Value started(Thread *t, z_stream *stream, int status) {
    if (status == Z_OK) return of_pointer(stream);
    free(stream);
    if (status == Z_STREAM_ERROR) throw_with(t, "IllegalArgumentException", NULL);
    throw_failure(t, status, zError(status));
}

/* A negative size means a stream without a header or a checksum. */
static int window_bits(Value bare) { return bare.integer ? -MAX_WBITS : MAX_WBITS; }

NATIVE(Inflater, init) {
    z_stream *stream = new_stream(t);
    return started(t, stream, inflateInit2(stream, window_bits(args[0])));
}

NATIVE(Deflater, init) {
    enum { MEMORY_LEVEL = 8 };
    z_stream *stream = new_stream(t);
    return started(t, stream,
                   deflateInit2(stream, int_in(args[0]), Z_DEFLATED, window_bits(args[2]),
                                MEMORY_LEVEL, int_in(args[1])));
}

NATIVE(Inflater, getAdler) { return of_integer((int32_t)((z_stream *)pointer_in(args[0]))->adler); }
BIND_NATIVE(Deflater, getAdler, Inflater_getAdler)

typedef int SetDictionary(z_stream *stream, const Bytef *start, uInt length);

static Value set_dictionary(Thread *t, SetDictionary *set, z_stream *stream, Span span) {
    int status;
    WORK_ON(t, span.length, span, (Span){0}, status = set(stream, span.start, span.length));
    if (status == Z_STREAM_ERROR || status == Z_DATA_ERROR)
        throw_with(t, "IllegalArgumentException", stream->msg);
    if (status != Z_OK) throw_failure(t, status, stream->msg);
    return NOTHING;
}

/* The four ways to pass input and output have their arguments in the same slots. */
#define STEP(class, verb, Kinds, input, output) \
    NATIVE(class, verb##Kinds) { return verb##_step(t, args, input(&args[3]), output(&args[6])); }

#define STREAM_NATIVES(class, verb)                                                              \
    STEP(class, verb, BytesBytes, in_array, in_array)                                            \
    STEP(class, verb, BytesBuffer, in_array, in_buffer)                                          \
    STEP(class, verb, BufferBytes, in_buffer, in_array)                                          \
    STEP(class, verb, BufferBuffer, in_buffer, in_buffer)                                        \
    NATIVE(class, setDictionary) {                                                               \
        return set_dictionary(t, verb##SetDictionary, pointer_in(args[0]), in_array(&args[2]));  \
    }                                                                                            \
    NATIVE(class, setDictionaryBuffer) {                                                         \
        return set_dictionary(t, verb##SetDictionary, pointer_in(args[0]), in_buffer(&args[2])); \
    }                                                                                            \
    NATIVE(class, reset) { return of_integer(verb##Reset(pointer_in(args[0]))); }                \
    NATIVE(class, end) {                                                                         \
        verb##End(pointer_in(args[0]));                                                          \
        free(pointer_in(args[0]));                                                               \
        return NOTHING;                                                                          \
    }

static z_stream *aimed(z_stream *stream, Span input, Span output) {
    stream->next_in = input.start;
    stream->avail_in = input.length;
    stream->next_out = output.start;
    stream->avail_out = output.length;
    return stream;
}

/* Java takes 31 bits each of bytes read and bytes written, whether the stream has ended, and
 * whether it waits for something. */
static Value progress(const z_stream *stream, Span input, Span output, int status, bool waits) {
    uint64_t read = input.length - stream->avail_in, written = output.length - stream->avail_out;
    return of_integer((int64_t)(read | written << 31 | (uint64_t)(status == Z_STREAM_END) << 62 |
                                (uint64_t)waits << 63));
}

/* Z_BUF_ERROR means only that there was no input or no room. */
static bool has_failed(int status) { return status < Z_OK && status != Z_BUF_ERROR; }

static Value inflate_step(Thread *t, const Value *args, Span input, Span output) {
    z_stream *stream = aimed(pointer_in(args[1]), input, output);
    int status;
    WORK_ON(t, output.length, input, output, status = inflate(stream, Z_SYNC_FLUSH));
    if (status == Z_DATA_ERROR) {
        FIELD(uint32_t, args[0].object, "inputConsumed") = input.length - stream->avail_in;
        FIELD(uint32_t, args[0].object, "outputConsumed") = output.length - stream->avail_out;
        throw_with(t, "java/util/zip/DataFormatException", stream->msg);
    }
    if (has_failed(status)) throw_failure(t, status, stream->msg);
    return progress(stream, input, output, status, status == Z_NEED_DICT);
}

/* If its lowest bit is set, the last argument holds a new strategy in the next two and a new level
 * in the rest. Those wait until there is room to flush what was compressed the old way. */
static Value deflate_step(Thread *t, const Value *args, Span input, Span output) {
    z_stream *stream = aimed(pointer_in(args[1]), input, output);
    int flush = int_in(args[9]), change = int_in(args[10]), status;
    WORK_ON(t, input.length, input, output,
            status = change & 1 ? deflateParams(stream, change >> 3, change >> 1 & 3)
                                : deflate(stream, flush));
    if (has_failed(status)) throw_failure(t, status, stream->msg);
    return progress(stream, input, output, status, (change & 1) && status == Z_BUF_ERROR);
}

STREAM_NATIVES(Inflater, inflate)
STREAM_NATIVES(Deflater, deflate)
