/* Layouts as users ask for them. */
#include <strings.h>

#include "compiler/passes/layout/alter.h"

static const char *parse_part(Context *context, Text text, Layout *layout)
{
    const char *fault = layout_parse(text, layout);
    return fault ? string_format(context->arena, "'%.*s' is no layout: %s", TEXT_ARGUMENTS(text), fault)
                 : NULL;
}

/* OIHW8i8o for NCHW8c. */
static Layout filter_for(const Layout *image)
{
    Layout filter = *image;
    int inner = layout_inner_axis(image, 'C');
    filter.letters[0] = 'O';
    filter.letters[1] = 'I';
    if (inner >= 0) {
        filter.letters[inner] = 'i';
        layout_append(&filter, 'o', image->blocks[inner]);
    }
    return filter;
}

const char *conv_layouts_parse(Context *context, Text text, int spatial_rank, ConvLayouts *layouts)
{
    Text image, filter = text_of("default");
    text_split(&text, ',', &image);
    text_split(&text, ',', &filter);
    if (text_split(&text, ',', &filter))
        return "give two layouts at most, of the data and of the kernel";
    image = text_trim(image);
    filter = text_trim(filter);
    *layouts = (ConvLayouts){.plain_image = layout_plain_image(spatial_rank),
                             .plain_filter = layout_plain_filter(spatial_rank)};
    const char *fault = parse_part(context, image, &layouts->image);
    const char *spatial = &"DHW"[MAX_SPATIAL_RANK - spatial_rank];
    bool is_plain = layout_equal(&layouts->image, &layouts->plain_image);
    if (fault)
        return fault;
    if (!is_plain && layout_blocked_image_rank(&layouts->image) != spatial_rank)
        return string_format(
            context->arena,
            "the data of conv%dd can be in N%sC, NC%s, or NC%s with a block of channels such as "
            "NC%s4c, but not in %.*s",
            spatial_rank, spatial, spatial, spatial, spatial, TEXT_ARGUMENTS(image));
    layouts->filter = is_plain ? layouts->plain_filter : filter_for(&layouts->image);
    if (!text_is(filter, "default") && (fault = parse_part(context, filter, &layouts->filter)))
        return fault;
    if (!layout_same_axes(&layouts->filter, &layouts->plain_filter))
        return string_format(context->arena, "the kernel of conv%dd has the axes OI%s, which %.*s has not",
                             spatial_rank, spatial, TEXT_ARGUMENTS(filter));
    if (is_plain && !layout_equal(&layouts->filter, &layouts->plain_filter))
        return string_format(context->arena, "with data in N%sC the kernel is in O%sI, not in %.*s", spatial,
                             spatial, TEXT_ARGUMENTS(filter));
    return NULL;
}

const char *conv_layouts_text(Context *context, const ConvLayouts *layouts)
{
    return string_format(context->arena, "%s,%s", layout_text(context, &layouts->image),
                         layout_text(context, &layouts->filter));
}

int conv_spatial_rank(Text name)
{
    static const char *const names[] = {"conv1d", "conv2d", "conv3d"};
    if (text_starts_with(name, "nn."))
        name = (Text){name.data + 3, name.size - 3};
    for (int i = 0; i < MAX_SPATIAL_RANK; i++)
        if (name.size == strlen(names[i]) && !strncasecmp(name.data, names[i], name.size))
            return i + 1;
    return 0;
}

const char *layout_request_parse(Context *context, const char *text, LayoutRequest *request)
{
    Text rest = text_of(text), entry, name, value;
    while (text_split(&rest, ';', &entry)) {
        Text whole = entry;
        ConvLayouts layouts;
        if (!text_split(&entry, '=', &name) || !text_split(&entry, '=', &value) ||
            text_split(&entry, '=', &value))
            return string_format(context->arena,
                                 "'%.*s' must be an op and its layouts, as in conv2d=NCHW4c,OIHW4o4i",
                                 TEXT_ARGUMENTS(whole));
        name = text_trim(name);
        int rank = conv_spatial_rank(name);
        if (!rank)
            return string_format(context->arena,
                                 "'%.*s' has no layouts; the ops are conv1d, conv2d and conv3d",
                                 TEXT_ARGUMENTS(name));
        const char *fault = conv_layouts_parse(context, value, rank, &layouts);
        if (fault)
            return fault;
        const char *chosen = conv_layouts_text(context, &layouts);
        if (request->by_rank[rank] && !string_equal(request->by_rank[rank], chosen))
            return string_format(context->arena, "conv%dd is given two layouts", rank);
        request->by_rank[rank] = chosen;
    }
    return NULL;
}

const char *layout_request_text(Context *context, const LayoutRequest *request)
{
    Buffer text = {.arena = context->arena};
    for (int rank = 1; rank <= MAX_SPATIAL_RANK; rank++)
        if (request->by_rank[rank])
            buffer_format(&text, "%sconv%dd=%s", text.size ? ";" : "", rank, request->by_rank[rank]);
    return buffer_string(&text);
}
