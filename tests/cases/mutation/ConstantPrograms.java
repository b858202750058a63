// Interpreters of constant programs, and constant state machines, give the same results when they are compiled into
// those programs, and follow changes to them. The jumps are random, so loops nest, overlap and have several entries.
// folds: ConstantPrograms$Instruction.operand
// folds: ConstantPrograms$State.onOdd
// invalidates: yes
import java.lang.reflect.Field;
import java.util.List;
import java.util.Random;
import java.util.function.Consumer;
import java.util.function.IntToLongFunction;
import java.util.stream.IntStream;

public class ConstantPrograms {
    static final int ADD = 0, MIX = 1, DIVIDE = 2, SWAP = 3, JUMP_IF_ODD = 4, SKIP_IF_SMALL = 5, HALT = 6;
    static final int LENGTH = 12;
    static final Random RANDOM = new Random(Integer.getInteger("seed", 6));

    /** Pairs of an opcode and an operand. */
    static final int[] CODE = IntStream.range(0, 2 * LENGTH + 4)
            .map(at -> at >= 2 * LENGTH ? HALT : RANDOM.nextInt(at % 2 == 0 ? HALT : LENGTH)).toArray();
    /** The first two do not jump, so that unrolling finds the program counter. */
    static final List<Instruction> INSTRUCTIONS = IntStream.range(0, LENGTH)
            .mapToObj(at -> new Instruction(RANDOM.nextInt(at < 2 ? 1 : 3), RANDOM.nextInt(LENGTH))).toList();
    static final State START = states();
    static final List<Consumer<Frame>> OPERATIONS = IntStream.range(0, LENGTH).mapToObj(ConstantPrograms::operation).toList();

    static long interpret(int[] code, int input) {
        int[] registers = {input, 3};
        int fuel = 40;
        int pc = 0;
        while (true) {
            switch (code[pc++]) {
                case ADD -> registers[0] += registers[1] + code[pc++];
                case MIX -> registers[code[pc++] & 1] = registers[0] * 31 >>> 2;
                case DIVIDE -> {
                    try {
                        registers[1] = code[pc++] / (registers[0] & 3);
                    } catch (ArithmeticException e) {
                        pc += 2;
                    }
                }
                case SWAP -> {
                    registers = new int[] {registers[1], registers[0]};
                    pc++;
                }
                case JUMP_IF_ODD -> pc = (registers[0]++ & 1) != 0 && --fuel > 0 ? 2 * code[pc] : pc + 1;
                case SKIP_IF_SMALL -> pc += (registers[0] & 15) < code[pc] ? 3 : 1;
                default -> {
                    return registers[0] * 1000L + registers[1] + fuel;
                }
            }
        }
    }

    static final class Instruction {
        final int kind;
        final int operand;

        Instruction(int kind, int operand) {
            this.kind = kind;
            this.operand = operand;
        }

        int execute(long[] frame, int pc) {
            frame[0] = frame[0] * 7 + operand + pc >> kind;
            return kind != 0 && frame[0] % 3 == 0 && frame[1]++ < 20 ? operand : pc + 1;
        }
    }

    static long execute(int input) {
        long[] frame = {input, 0};
        int steps = 0;
        for (int pc = 0; pc < INSTRUCTIONS.size(); steps++) {
            pc = INSTRUCTIONS.get(pc).execute(frame, pc);
        }
        return frame[0] + steps;
    }

    static final class Frame {
        final long[] stack = new long[2];
        int top;
        int pc;
        int fuel = 15;
        Frame saved;
    }

    static Consumer<Frame> operation(int at) {
        int operand = RANDOM.nextInt(LENGTH);
        return switch (RANDOM.nextInt(6)) {
            case 0 -> frame -> frame.top ^= 1;
            case 1 -> frame -> frame.stack[frame.top] += frame.stack[0] * 3 + operand;
            case 2 -> frame -> frame.saved = new Frame();
            case 3 -> frame -> frame.stack[1] += frame.saved == null ? at : frame.saved.fuel++;
            default -> frame -> {
                if (frame.stack[0]++ % 3 == 0 && frame.fuel-- > 0) {
                    frame.pc = operand;
                }
            };
        };
    }

    static long operate(int input) {
        Frame frame = new Frame();
        frame.stack[0] = input;
        while (frame.pc < OPERATIONS.size()) {
            OPERATIONS.get(frame.pc++).accept(frame);
        }
        return frame.stack[0] * 31 + frame.stack[1] + frame.top + frame.fuel;
    }

    static final class State {
        final int weight = RANDOM.nextInt(100);
        final State onOdd;
        final State[] onEven = new State[1];

        State(State onOdd) {
            this.onOdd = onOdd == null ? this : onOdd;
        }
    }

    static State states() {
        State[] all = new State[5];
        for (int i = 0; i < all.length; i++) {
            all[i] = new State(i == 0 ? null : all[RANDOM.nextInt(i)]);
        }
        for (State state : all) {
            state.onEven[0] = RANDOM.nextInt(8) == 0 ? null : all[RANDOM.nextInt(all.length)];
        }
        return all[all.length - 1];
    }

    static long recognize(int input) {
        long sum = 0;
        State state = START;
        for (int bits = input; bits != 0 && state != null; bits >>>= 1) {
            sum = sum * 3 + state.weight;
            state = (bits & 1) != 0 ? state.onOdd : state.onEven[0];
        }
        return state == null ? -sum : sum;
    }

    static long scan(int input) {
        long sum = 0;
        int mode = 0;
        for (int i = 0; i < 12; i++) {
            int digit = input * 40_503 >>> 2 * i & 3;
            switch (mode) {
                case 0 -> mode = digit == 0 ? 1 : digit == 1 ? 2 : 0;
                case 1 -> {
                    sum += i;
                    mode = digit < 2 ? 2 : 3;
                }
                case 2 -> {
                    sum = sum * 5 + digit;
                    mode = digit == 3 ? 1 : digit == 2 ? 0 : mode;
                }
                default -> {
                    if (digit == 0) {
                        return -sum;
                    }
                    mode = 0;
                }
            }
        }
        return sum * 4 + mode;
    }

    static void print() {
        for (IntToLongFunction run : List.<IntToLongFunction>of(
                input -> interpret(CODE, input), ConstantPrograms::execute, ConstantPrograms::operate,
                ConstantPrograms::recognize, ConstantPrograms::scan)) {
            System.out.print(IntStream.range(0, 9_000).mapToLong(run).reduce(0, (hash, result) -> hash * 31 + result) + " ");
        }
        System.out.println("done");
    }

    static void set(Object object, String name, Object value) throws ReflectiveOperationException {
        Field field = object.getClass().getDeclaredField(name);
        field.setAccessible(true);
        field.set(object, value);
    }

    public static void main(String[] args) throws ReflectiveOperationException {
        print();
        for (int round = 0; round < 2; round++) {
            CODE[2 * round] = JUMP_IF_ODD;
            set(INSTRUCTIONS.get(round), "operand", LENGTH - 1 - round);
            set(START, "onOdd", new State(START));
            print();
        }
    }
}
