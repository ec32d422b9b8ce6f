// The key table: adds a slot to a cell's set of senders. A cell of another generation is empty.
// It takes a request every cycle, and answers three cycles later with the set before and after.

`timescale 1 ps / 1 ps

module @MODULE_NAME@ (
    input  wire        clk_lookup,
    input  wire        rst,
    input  wire        tuple_in_@EXTERN_NAME@_input_VALID,
    input  wire [51:0] tuple_in_@EXTERN_NAME@_input_DATA,
    output reg         tuple_out_@EXTERN_NAME@_output_VALID,
    output reg  [31:0] tuple_out_@EXTERN_NAME@_output_DATA
);
    // Block RAM starts at zero: no senders.
    reg [47:0] cells [0:32767];
    integer i;
    initial for (i = 0; i < 32768; i = i + 1) cells[i] = 0;

    // Stage 1 reads the cell. `called` is 0 for a packet that did not reach the call.
    reg        valid_1, called_1;
    reg [14:0] index_1;
    reg [31:0] generation_1;
    reg [3:0]  slot_1;

    // Stage 2 writes it back.
    reg        valid_2, writes_2;
    reg [14:0] index_2;
    reg [31:0] generation_2;
    reg [15:0] sender_2;
    reg [47:0] stored;

    // A read misses the write on the same clock edge, so that one is passed on directly.
    reg        overtook;
    reg [47:0] written;

    wire [47:0] current     = overtook ? written : stored;
    wire [15:0] old_senders = current[47:16] == generation_2 ? current[15:0] : 16'd0;
    wire [15:0] new_senders = old_senders | sender_2;

    always @(posedge clk_lookup) begin
        stored <= cells[index_1];
        if (writes_2) cells[index_2] <= {generation_2, new_senders};
    end

    always @(posedge clk_lookup) begin
        valid_1 <= tuple_in_@EXTERN_NAME@_input_VALID && !rst;
        {called_1, index_1, generation_1, slot_1} <= tuple_in_@EXTERN_NAME@_input_DATA;

        valid_2      <= valid_1 && !rst;
        writes_2     <= valid_1 && called_1 && !rst;
        index_2      <= index_1;
        generation_2 <= generation_1;
        sender_2     <= 16'd1 << slot_1;
        overtook     <= writes_2 && index_2 == index_1;
        written      <= {generation_2, new_senders};

        tuple_out_@EXTERN_NAME@_output_VALID <= valid_2 && !rst;
        tuple_out_@EXTERN_NAME@_output_DATA  <= {old_senders, new_senders};
    end
endmodule
