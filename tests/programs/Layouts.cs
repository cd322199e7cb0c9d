// Prints, as C's assertions, where C# puts each field of the example's structs.
using System;
using System.Linq;
using System.Runtime.InteropServices;

static class Layouts
{
    static void Main()
    {
        foreach (Type type in typeof(Layouts).Assembly.GetTypes().Where(each => each.Name.StartsWith("gbt_")))
        {
            foreach (var field in type.GetFields())
                Console.WriteLine($"_Static_assert(offsetof({type.Name}, {field.Name}) == {Marshal.OffsetOf(type, field.Name)}, \"\");");
            Console.WriteLine($"_Static_assert(sizeof({type.Name}) == {Marshal.SizeOf(type)}, \"\");");
        }
    }
}
